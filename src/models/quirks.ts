// A quirk is a small way in which a server departs from its API. Most are learned from the server's refusals.

/**
 * Each quirk, with the pattern of the refusal that shows it. The first that matches and changes the request is used.
 */
const REFUSALS = {
  "no-stream-options": /stream_options|include_usage/,
  "no-breakpoint": /prompt_cache_breakpoint/,
  "no-cache-marks": /cache_control|prompt_cache_key/,
  "no-include": /encrypted content is not supported|\Winclude\W/i,
  "max-completion-tokens": /max_completion_tokens/,
  "no-tool-choice": /tool.choice/i,
  "no-effort": /reasoning_effort/,
  "needs-reasoning": /missing\W{1,3}reasoning_content|reasoning_content.{0,80}(is missing|passed back)/i,
  "needs-signature": /missing.{0,20}thought.signature/i,
  "no-thinking": /expected\W{1,3}thinking|must start with a thinking block/i,
  "stale-reasoning": /signature|encrypted|different conversation|thinking\W{1,3}block|required following item/i,
  "no-reasoning": /reasoning(?!_effort)/,
  "no-extra-content": /extra_content/,
  "short-ids": /tool.call.id|tool_calls\W{1,2}\d+\W{1,2}id/i,
  "needs-a-property": /properties.{0,80}(non-empty|empty)|(empty|missing) properties/i,
};

/** `unopened-think`: the model's reasoning has a closing tag only. */
export type Quirk = keyof typeof REFUSALS | "unopened-think";
export type Quirks = ReadonlySet<Quirk>;

/** `stale-reasoning` and `no-thinking` depend on the conversation, so they are not remembered for the model. */
export const isLasting = (quirk: Quirk): boolean => quirk !== "stale-reasoning" && quirk !== "no-thinking";

/** Adds the quirk that the refusal shows. Undefined if no matching quirk would change the request. */
export function adapt(prepare: (quirks: Quirks) => unknown, quirks: Quirks, refusal: string): Quirks | undefined {
  const refused = JSON.stringify(prepare(quirks));
  return Object.entries(REFUSALS)
    .filter(([, words]) => words.test(refusal))
    .map(([quirk]) => new Set([...quirks, quirk as Quirk]))
    .find((adapted) => JSON.stringify(prepare(adapted)) !== refused);
}
