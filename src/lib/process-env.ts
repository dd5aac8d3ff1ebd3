// Libraries and people's own tools look only in `process.env`, so some variables of a `.env` are copied there.

const exported = new Map<string, { value: string; inherited?: string }>();

export function exportVariables(variables: Record<string, string>): void {
  const before = inheritedVariables();
  for (const [name, value] of Object.entries(variables)) exported.set(name, { value, inherited: before[name] });
  Object.assign(process.env, variables);
}

/** `process.env` without those copies, which at a reload would win over the file that they came from. */
export function inheritedVariables(): NodeJS.ProcessEnv {
  const env = { ...process.env };
  for (const [name, { value, inherited }] of exported) if (env[name] === value) env[name] = inherited;
  return env;
}
