import type { Toolbox } from "../agent/toolbox.ts";
import type { Command } from "../bot/plugin.ts";
import type { Route } from "../util/http.ts";
import type { AutomationDeps } from "./host.ts";
import { notesBriefing, notesCommand, remember } from "./notes/index.ts";
import { playbooksCommand } from "./playbooks/command.ts";
import { Library } from "./playbooks/library.ts";
import { playbookRead, playbookSave } from "./playbooks/tools.ts";
import { startClock } from "./schedules/clock.ts";
import { schedulesCommand } from "./schedules/command.ts";
import { syncSchedules } from "./schedules/sync.ts";
import { scheduleCreate } from "./schedules/tool.ts";
import { webhookRoutes } from "./webhooks/index.ts";

export interface Automation {
  toolbox: Toolbox;
  commands: Command[];
  routes: Route[];
  start(): Promise<void>;
  stop(): void;
}

export function createAutomation(deps: AutomationDeps): Automation {
  const { db, settings } = deps;
  const library = new Library(deps);
  const tools = [scheduleCreate(db), playbookRead(library, settings.secrets), playbookSave(library)];
  let stopClock: (() => void) | undefined;

  return {
    toolbox: {
      open: async (scope) => ({ tools: [...tools, remember(db, scope)] }),
      async briefing(scope) {
        const parts = await Promise.all([library.briefing(scope), notesBriefing(db, scope.place)]);
        return parts.filter(Boolean).join("\n\n");
      },
    },
    commands: [schedulesCommand(deps), playbooksCommand(library), notesCommand(db)],
    routes: webhookRoutes(deps),
    async start() {
      await Promise.all([syncSchedules(deps), library.shelf()]);
      stopClock = startClock(deps);
    },
    stop: () => stopClock?.(),
  };
}
