/** A `Log` that keeps its lines in `lines`. */
export function memoryLog(lines = [], bound = {}) {
  const at = (level) => (fields, message) => lines.push({ level, message, ...bound, ...fields });
  const child = (fields) => memoryLog(lines, { ...bound, ...fields });
  return { lines, debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child };
}
