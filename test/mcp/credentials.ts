/** `Credentials` in a map, which is open to inspection as `rows`. */
export function memoryCredentials() {
  const rows = new Map();
  const read = (owner, key) => {
    const row = rows.get(`${owner} ${key}`);
    return row && !(row.expiresAt <= Date.now()) ? row.value : undefined;
  };
  const write = (owner, key, value, expiresAt) => rows.set(`${owner} ${key}`, { value, expiresAt });
  return {
    rows,
    get: async (owner, key) => read(owner, key),
    set: async (...row) => void write(...row),
    swap: async (owner, key, expected, ...rest) => read(owner, key) === expected && Boolean(write(owner, key, ...rest)),
    async take(owner, key) {
      const value = read(owner, key);
      rows.delete(`${owner} ${key}`);
      return value;
    },
  };
}
