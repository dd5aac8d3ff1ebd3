import type { IncomingMessage } from "node:http";

const THIS_MACHINE = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|::1?)$/;
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-envoy-.*|.*-(real|client|connecting)-ip)$/;

/** True for a caller on this machine. A local proxy is recognised by its headers or by a public `Host`. */
export function isFromThisMachine({ socket, headers }: IncomingMessage): boolean {
  const bare = (address = ""): string => address.toLowerCase().replace(/^::ffff:/, "");
  const isOwn = (address: string): boolean => THIS_MACHINE.test(address) || address === bare(socket.localAddress);
  const host = (headers.host ?? "localhost").replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  if (!socket.remoteAddress || Object.keys(headers).some((name) => PROXY_HEADER.test(name))) return false;
  return isOwn(bare(socket.remoteAddress)) && isOwn(bare(host));
}
