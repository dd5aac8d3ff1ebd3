// What a command can see of the file system: only what is mounted here.
import { readdir, readlink, realpath, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { MB } from "../../lib/limits.ts";
import { isWithin } from "../../lib/workspace.ts";

const WORKSPACE = "/workspace";
const SKILLS = "/skills";
const TEMP_BYTES = 256 * MB;
/** On most systems the others are symbolic links into /usr. */
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/** What programs need of /etc to run. The rest of it is where secrets are kept. */
const ETC =
  /^(alternatives|fonts|ld\.so\.(cache|conf|conf\.d)|ld-musl-.*|localtime|magic|matplotlibrc|mime\.types|ImageMagick-\d+|java-\d+-openjdk|perl|python[\d.]*|R)$/;
/** System folders that are never hidden whole, even if the bot runs from one. Only the bot's files in them are hidden. */
const SHARED = /^(\/usr(\/local)?)?(\/(s?bin|lib\d*|share))?$/;

export interface View {
  /** The bot's own files and folders. They are covered even where they lie in a mounted folder. */
  hidden: readonly string[];
  /** The agent's skills/. It need not exist. */
  skills: string;
}

type Mount = { from: string; to: string };

const real = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);
const isFolder = async (path: string): Promise<boolean> =>
  (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Each skill is mounted separately, since its folder may be a link to a folder elsewhere. */
async function skillMounts(skills: string): Promise<Mount[]> {
  const mounts = (await namesIn(skills)).map(async (name) => {
    const from = await real(join(skills, name));
    return from && !name.startsWith(".") && (await isFolder(from)) ? { from, to: join(SKILLS, name) } : [];
  });
  return (await Promise.all(mounts)).flat();
}

/** Finds files such as a skill's .env. It skips node_modules, which is large and holds none of the team's secrets. */
async function findDotFiles(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const found = entries.map((entry) => {
    const path = join(folder, entry.name);
    if (entry.name.startsWith(".")) return entry.isSymbolicLink() ? [] : [path];
    return entry.isDirectory() && entry.name !== "node_modules" ? findDotFiles(path) : [];
  });
  return (await Promise.all(found)).flat();
}

/** The flags that hide each path inside the mount, under an empty folder or /dev/null. */
async function hidingFlags({ from, to }: Mount, paths: string[]): Promise<string[]> {
  const inside = paths.filter((path) => isWithin(from, path));
  const outermost = inside.filter((path) => !inside.some((other) => other !== path && isWithin(other, path)));
  const flags = [...new Set(outermost)].map(async (path) => {
    const target = join(to, relative(from, path));
    return (await isFolder(path)) ? ["--tmpfs", target, "--remount-ro", target] : ["--ro-bind", "/dev/null", target];
  });
  return (await Promise.all(flags)).flat();
}

/** Computed for each command, since files may have been added or removed. */
export async function mountFlags(workspace: string, { hidden, skills }: View): Promise<string[]> {
  const links = await Promise.all(SYSTEM.map((path) => readlink(path).catch(() => undefined)));
  const etc = (await namesIn("/etc")).filter((name) => ETC.test(name)).map((name) => join("/etc", name));
  const system = [...SYSTEM.filter((_, n) => !links[n]), ...etc].map(async (to) => {
    const from = await real(to);
    return from ? { from, to } : [];
  });
  const bundled = await skillMounts(skills);
  const own = (await Promise.all([...hidden, "/usr/etc", "/usr/local/etc", "/usr/local/var"].map(real)))
    .filter((path) => path !== undefined)
    .filter((path) => !SHARED.test(path));
  const covered = [...own, ...(await Promise.all(bundled.map(({ from }) => findDotFiles(from)))).flat()];
  const mounts = [...(await Promise.all(system)).flat(), ...bundled];
  const readOnly = mounts.map(async (mount) => [
    "--ro-bind",
    mount.from,
    mount.to,
    ...(await hidingFlags(mount, covered)),
  ]);
  return [
    ...(await Promise.all(readOnly)),
    ...SYSTEM.map((path, n) => (links[n] ? ["--symlink", links[n], path] : [])),
    ["--proc", "/proc", "--dev", "/dev"],
    ...["/tmp", "/dev/shm"].map((path) => ["--size", String(TEMP_BYTES), "--tmpfs", path]),
    ["--bind", workspace, WORKSPACE, "--chdir", WORKSPACE],
    ["--remount-ro", "/dev", "--remount-ro", "/"],
  ].flat();
}
