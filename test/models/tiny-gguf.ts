// A language model of a few kilobytes whose weights are a lookup table from each token to the next.
// Its one layer is all zeros, so it sees only the last token of the prompt: the cue that the chat template ends on.

const CUES = { user: "<|assistant|>\n", tool: "<|result-end|><|end|>\n<|assistant|>\n" };
const TEMPLATE = [
  "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}",
  "{% for message in messages %}<|{{ message.role }}|>{{ '\\n' }}{{ message.content or '' }}",
  "{% for call in message.tool_calls or [] %}",
  '<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>',
  "{% endfor %}{% if message.role == 'tool' %}<|result-end|>{% endif %}<|end|>{{ '\\n' }}{% endfor %}",
  "{% if add_generation_prompt %}<|assistant|>{{ '\\n' }}{% endif %}",
].join("");

const KIND = { normal: 1, unknown: 2, control: 3, added: 4, byte: 6 };
const TYPE = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
const SIZE = 32;
const END = 2;

/** The bytes of a GGUF model that answers a user with this call, and a tool's result with these words. */
export function tinyModel(name, args, words) {
  const tokens = [
    ["<unk>", KIND.unknown],
    ["<s>", KIND.control],
    ["<|end|>", KIND.control],
    ...Array.from({ length: 256 }, (_, n) => [`<0x${Buffer.of(n).toString("hex").toUpperCase()}>`, KIND.byte]),
  ];
  const piece = (text) => [text.replaceAll(" ", "▁"), KIND.normal];
  const call = [`{"name": "${name}", `, '"arguments": ', `${JSON.stringify(args)}}`].map(piece);
  const scripts = [
    [[CUES.user, KIND.control], ["<tool_call>", KIND.added], ...call, ["</tool_call>", KIND.added]],
    [[CUES.tool, KIND.control], ...words.map(piece)],
  ];
  // A scripted token has an axis to itself. All others share axis 0, which leads to the end.
  const axes = tokens.map(() => 0);
  const successors = [END];
  for (const script of scripts) {
    for (const token of script) {
      const next = tokens.push(token);
      axes.push(successors.push(token === script.at(-1) ? END : next) - 1);
    }
  }
  const table = (weightOf) => [[SIZE, tokens.length], (at) => weightOf(Math.floor(at / SIZE), at % SIZE)];
  const layer = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
  return encode(settingsFor(tokens), [
    ["token_embd", ...table((token, axis) => Number(axes[token] === axis))],
    ["output", ...table((token, axis) => (successors[axis] === token ? 50 : 0))],
    ...["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"].map((norm) => [norm, [SIZE], () => 1]),
    ...layer.map((matrix) => [`blk.0.${matrix}`, [SIZE, SIZE], () => 0]),
  ]);
}

const bytesOf = (Kind, values) => Buffer.from(Kind.from(values).buffer);
const int = (...values) => bytesOf(Uint32Array, values);
const long = (...values) => bytesOf(BigUint64Array, values.map(BigInt));
const text = (value) => Buffer.concat([long(Buffer.byteLength(value)), Buffer.from(value)]);

function settingsFor(tokens) {
  const whole = (value) => [int(TYPE.uint32, value)];
  const string = (value) => [int(TYPE.string), text(value)];
  const array = (type, items) => [int(TYPE.array, type), long(items.length), ...items];
  const spellings = tokens.map(([spelling]) => text(spelling));
  const kinds = tokens.map(([, kind]) => int(kind));
  return Object.entries({
    "general.architecture": string("llama"),
    "llama.block_count": whole(1),
    "llama.context_length": whole(8192),
    "llama.embedding_length": whole(SIZE),
    "llama.feed_forward_length": whole(SIZE),
    "llama.attention.head_count": whole(1),
    "llama.attention.layer_norm_rms_epsilon": [int(TYPE.float32), bytesOf(Float32Array, [1e-5])],
    "tokenizer.ggml.model": string("llama"),
    "tokenizer.ggml.tokens": array(TYPE.string, spellings),
    "tokenizer.ggml.token_type": array(TYPE.int32, kinds),
    "tokenizer.ggml.eos_token_id": whole(END),
    "tokenizer.chat_template": string(TEMPLATE),
  });
}

/** GGUF version 3. Every tensor's size is a multiple of the 32-byte alignment, so only the header needs padding. */
function encode(settings, tensors) {
  const parts = [Buffer.from("GGUF"), int(3), long(tensors.length, settings.length)];
  parts.push(...settings.flatMap(([key, value]) => [text(key), ...value]));
  const weights = [];
  for (const [name, shape, weightAt] of tensors) {
    parts.push(text(`${name}.weight`), int(shape.length), long(...shape), int(0), long(weights.length * 4));
    weights.push(...Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => weightAt(at)));
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, Buffer.alloc(-header.length & 31), bytesOf(Float32Array, weights)]);
}
