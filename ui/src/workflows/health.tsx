import type { ReactNode } from 'react';
import type { RunSummary } from '../../../src/service/service.ts';
import { links } from '../app/route.ts';
import { stateTones } from '../components/badges.tsx';
import { elapsed } from '../components/format.tsx';
import { isActive } from '../runs/wording.ts';

const RUNS_SHOWN = 20;

/** The latest runs of one workflow as bars, oldest first. `runs` comes newest first. */
export function Health({ name, runs }: { name: string; runs: RunSummary[] }): ReactNode {
  const recent = runs.filter((run) => !isActive(run)).slice(0, RUNS_SHOWN);
  if (recent.length === 0) return <span className="hint">No recent runs</span>;
  const durations = recent.map((run) => run.durationMs).sort((a, b) => a - b);
  const longest = durations.at(-1) || 1;
  const failed = recent.filter((run) => run.state === 'failed' || run.state === 'interrupted').length;
  const completed = recent.filter((run) => run.state === 'completed').length;
  return (
    <a className="health" href={links.workflow(name, 'runs')}>
      <span className="health-bars">
        {recent.toReversed().map((run) => (
          <i
            key={run.id}
            data-tone={stateTones[run.state]}
            style={{ height: `${30 + (70 * run.durationMs) / longest}%` }}
          />
        ))}
      </span>
      <span>
        <span className={failed > 0 ? 'bad' : undefined}>
          {failed > 0 ? `${failed} of ${recent.length} failed` : `${completed} of ${recent.length} ok`}
        </span>
        <span className="hint">median {elapsed(durations[durations.length >> 1] ?? 0)}</span>
      </span>
    </a>
  );
}
