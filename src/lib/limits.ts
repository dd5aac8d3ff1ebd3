export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const MB = 2 ** 20;

/** The fixed limits. docs/reference/limits.md lists those that people meet. */
export const LIMITS = {
  messageChars: 100_000,
  waitingMessages: 100,
  waitingChars: 25 * MB,
  fileBytes: 25 * MB,
  /** The default quota of a workspace, unless half of the disk is less. */
  workspaceBytes: 2048 * MB,
  /** What tools leave free for the store, unless a quarter of the disk is less. */
  reserveBytes: 512 * MB,
  reserveInodes: 10_000,
  /** How many of the files inside one file are read, at any depth. */
  innerFiles: 50,
  imageBytes: 5 * MB,
  picturesPerRequest: 20,
  pictureBytesPerRequest: 12 * MB,
  /** Longer text is posted as its start and a file. */
  answerChars: 250_000,
  earlierMessages: 200,
  /** What the model sees of one tool result or file; it pages through the rest. */
  excerptChars: 24_000,
  toolResultBytes: 32 * MB,
  callsPerStep: 100,
  /** The calls that run in parallel, whose results are all in memory at once. */
  callsAtOnce: 10,
  /** The deadline of a built-in tool whose calls queue for a process. The tool limits each call's running time. */
  queuedCallSeconds: DAY / SECOND,
  callsPerCard: 20,
  /** The sub-tasks of one task that may be open at once. */
  subtasks: 8,
  /** The calls that one call of a tool, such as a script, may make to other tools. */
  innerCalls: 1000,
  toolsPerServer: 2000,
  openApiBytes: 64 * MB,
  /** Past this many tools, or this size of their definitions, the model finds tools by search. */
  offeredTools: 100,
  offeredToolBytes: 40_000,
  /** One result of a search in the documents. */
  knowledgeChars: 8000,
  reindexMs: 3 * MINUTE,
  /** How long searches wait for the indexing that a start or a reload began. */
  indexingWaitMs: 10 * SECOND,
  /** If embedding the question takes longer, the search uses words only. */
  embedQuestionMs: 5 * SECOND,
  modelStreamBytes: 64 * MB,
  httpBodyBytes: 5 * MB,
  /** All unfinished bodies together whose signatures are still to be checked. */
  unverifiedBodyBytes: 64 * MB,
  settingsFileBytes: MB,
  storedValueChars: MB,
  /** How many turns of one task, or tries of one read, may crash in a row before the task counts as the cause. */
  attempts: 25,
  /** A process or session of one channel, thread or person ends after this long without use. */
  idleServerMs: 30 * MINUTE,
  catchUpMs: DAY,
  approvalMs: 3 * DAY,
  reminderMs: DAY,
  /** If a task takes longer, its starter is notified of the outcome. */
  longTaskMs: MINUTE,
  tagsPerMessage: 5,
  grantMs: DAY,
  commandMs: 10 * SECOND,
  /** How long a plug-in's `aroundTool` or `aroundModel` may take before, between and after its calls of `next`. */
  wrapperMs: 30 * SECOND,
  wrapperTries: 10,
  /** How many threads of one channel may be paused, and how often a task may wake before a person speaks again. */
  pausedThreads: 100,
  wakings: 50,
  waitMs: 30 * DAY,
  pauseStateChars: 10_000,
  askedPeople: 25,
  askedOptions: 25,
  formMs: 15 * MINUTE,
  deliveryMs: 7 * DAY,
  seenMs: 7 * DAY,
  /** Admins are told of a part that has been broken for this long. */
  brokenMs: 5 * MINUTE,
  shutdownMs: 20 * SECOND,
} as const;
