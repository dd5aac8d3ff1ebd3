// Replies in Anthropic's Messages and OpenAI's Responses, and a server that plays them.
import { listen } from "./loopback.ts";

/** A block is `{ text }`, `{ thought, signature }`, `{ call: [name, args] }` or `{ refusal }`. */
export function anthropicEvents(blocks, { stop = "end_turn", usage = {} } = {}) {
  const partsOf = ({ text, thought, signature, call }, index) =>
    call
      ? [
          { type: "tool_use", id: `toolu_0000000${index}`, name: call[0], input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call[1]) },
        ]
      : signature
        ? [
            { type: "thinking", thinking: "" },
            { type: "thinking_delta", thinking: thought },
            { type: "signature_delta", signature },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text },
          ];
  return [
    { type: "message_start", message: { id: "msg_1", role: "assistant", usage: { input_tokens: 10, ...usage } } },
    ...blocks
      .map(partsOf)
      .flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    { type: "message_delta", delta: { stop_reason: stop }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ];
}

export function responsesEvents(blocks, { stop, usage = {} } = {}) {
  const events = blocks.flatMap(({ text, refusal, signature, call }, output_index) => {
    const id = `item_${output_index}`;
    const [name, args] = call ?? [];
    const item = call
      ? { type: "function_call", id, call_id: `call_0000000${output_index}`, name, arguments: JSON.stringify(args) }
      : signature
        ? { type: "reasoning", id, encrypted_content: signature }
        : { type: "message", id, phase: blocks.some((one) => one.call) ? "commentary" : "final_answer" };
    const delta = { item_id: id, output_index, content_index: 0, delta: text ?? refusal };
    return [
      {
        type: "response.output_item.added",
        output_index,
        item: { ...item, encrypted_content: signature && "partial" },
      },
      ...(delta.delta ? [{ type: `response.${text ? "output_text" : "refusal"}.delta`, ...delta }] : []),
      { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
    ];
  });
  const response = {
    incomplete_details: stop && { reason: stop },
    usage: { input_tokens: 10, output_tokens: 5, ...usage },
  };
  return [
    { type: "response.created", response: { id: "resp_1", created_at: 1, model: "m" } },
    ...events,
    { type: stop ? "response.incomplete" : "response.completed", response },
  ];
}

/** Gives `replies` in turn, and repeats the last. Each is a list of events, or `{ status, body }`. */
export async function startWire(...replies) {
  const requests = [];
  const { origin, close } = await listen(({ url, headers }, response, raw) => {
    requests.push({ url, headers, body: JSON.parse(raw) });
    const reply = replies.length > 1 ? replies.shift() : replies[0];
    if (reply.status) return response.writeHead(reply.status, reply.headers).end(JSON.stringify(reply.body));
    const text = reply.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
    response.writeHead(200, { "content-type": "text/event-stream" }).end(text);
  });
  return { url: `${origin}/v1`, requests, close };
}
