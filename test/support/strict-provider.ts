/** What a strict provider would refuse. */
export function problemOf([system, ...messages]) {
  const open = new Set();
  let previous = system.role;
  for (const { role, text, calls = [], callId } of messages) {
    if (role === "tool" && !open.delete(callId)) return "a result follows no call";
    if (role !== "tool" && open.size) return "a call has no result";
    if (role === "user" && !["system", "assistant"].includes(previous)) return `a user message follows a ${previous}'s`;
    if (role === "assistant" && !["user", "tool"].includes(previous)) return "a reply answers nothing";
    if (!text && !calls.length) return "a message is empty";
    for (const { id } of calls) open.add(id);
    previous = role;
  }
  if (open.size) return "a call has no result";
  if (previous !== "user" && previous !== "tool") return "nothing asks for a reply";
}
