import { shortId } from './short-id.ts';
import './runs.css';
import type { ReactNode } from 'react';
import type { RunSummary } from '../../../src/service/service.ts';
import { StateBadge } from '../components/badges.tsx';
import { elapsed, TimeAgo } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { whyAttention } from './wording.ts';

export interface RunGroup {
  heading?: ReactNode;
  runs: RunSummary[];
}

interface Props {
  groups: RunGroup[];
  openId?: string | null;
  linkTo(id: string): string;
}

const HEADINGS = ['State', 'Run', 'Result', 'Caller', 'Took', 'Started'];

export function RunTable({ groups, openId, linkTo }: Props): ReactNode {
  return (
    <table className="table runs">
      <thead>
        <tr>
          {HEADINGS.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      {groups.map(({ heading, runs }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: each group has its fixed place.
        <tbody key={index}>
          {heading && runs.length > 0 && (
            <tr className="run-group">
              <td colSpan={HEADINGS.length}>{heading}</td>
            </tr>
          )}
          {runs.map((run) => (
            <Row key={run.id} run={run} isOpen={run.id === openId} link={linkTo(run.id)} />
          ))}
        </tbody>
      ))}
    </table>
  );
}

function Row({ run, isOpen, link }: { run: RunSummary; isOpen: boolean; link: string }): ReactNode {
  const { attempt = 1 } = run;
  const notes = [run.version > 0 ? `v${run.version}` : 'draft', run.tenant, attempt > 1 && `attempt ${attempt}`];
  return (
    <tr aria-current={isOpen || undefined}>
      <td>
        <StateBadge state={run.state} />
      </td>
      <td>
        <a className="row-link truncate" href={link}>
          {run.workflow}
        </a>
        <span className="hint truncate">
          <code>{shortId(run.id)}</code> · {notes.filter(Boolean).join(' · ')}
        </span>
      </td>
      <td>
        <Result run={run} />
      </td>
      <td>
        <span className="truncate">{run.caller ?? 'anonymous'}</span>
        {run.background && <span className="hint">background</span>}
      </td>
      <td>{run.state !== 'queued' && elapsed(run.durationMs)}</td>
      <td className="hint">
        <TimeAgo time={run.startedAt} />
      </td>
    </tr>
  );
}

function Result({ run }: { run: RunSummary }): ReactNode {
  const { step, upstreamStatus, code } = run.error ?? {};
  const place = [step && `at ${step}`, upstreamStatus && `upstream ${upstreamStatus}`].filter(Boolean).join(' · ');
  const outcome = `${run.status ?? ''} ${code ?? ''}`;
  if (!run.attention) {
    return (
      <>
        <code className="truncate">{outcome}</code>
        <span className="hint truncate">{place}</span>
      </>
    );
  }
  return (
    <>
      <span className="row needs-person">
        <Icon name="person" />
        <span className="truncate">{whyAttention(run)}</span>
      </span>
      <span className="hint truncate">
        <code>{outcome}</code> {place}
      </span>
    </>
  );
}
