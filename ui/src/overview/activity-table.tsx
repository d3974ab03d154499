import { type ReactNode, useState } from 'react';
import type { ActivityReport, Figures } from '../../../src/telemetry/activity.ts';
import { links, useRoute, withQuery } from '../app/route.ts';
import { Button } from '../components/button.tsx';
import { elapsed } from '../components/format.tsx';
import { Bars, Lines } from './charts.tsx';

const SHOWN_AT_FIRST = 12;
const percent = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 2 });

export const failedShare = ({ calls, errors }: Figures): string => percent.format(errors / (calls || 1));
export const latency = (milliseconds: number | undefined): string =>
  milliseconds === undefined ? '–' : elapsed(milliseconds);

interface Props {
  kind: 'workflow' | 'connection';
  rows: ActivityReport['workflows'];
}

/** Choosing a row puts it in the large charts. */
export function ActivityTable({ kind, rows }: Props): ReactNode {
  const route = useRoute();
  const [showsAll, setShowsAll] = useState(false);
  if (rows.length === 0) return null;
  const isWorkflow = kind === 'workflow';
  const headings = [
    isWorkflow ? 'Workflow' : 'Connection',
    isWorkflow ? 'Runs' : 'Calls',
    'Failed',
    'Each minute',
    'Median',
    '95th',
    'Latency',
  ];
  return (
    <section className="card flush" aria-label={`By ${kind}`}>
      <table className="table activity">
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((row) => {
            const failed = `${row.errors.toLocaleString('en')} (${failedShare(row)})`;
            return (
              <tr key={row.name} aria-current={route.query.get(kind) === row.name || undefined}>
                <td>
                  <a
                    className="row-link truncate"
                    href={withQuery(route, { workflow: '', connection: '', [kind]: row.name })}
                  >
                    {row.name}
                  </a>
                </td>
                <td>{row.calls.toLocaleString('en')}</td>
                <td className={row.errors > 0 ? 'bad' : 'hint'}>
                  {row.errors === 0 ? (
                    '–'
                  ) : isWorkflow ? (
                    <a href={links.runs({ workflow: row.name, state: 'failed' })}>{failed}</a>
                  ) : (
                    failed
                  )}
                </td>
                <td>
                  <Bars minutes={row.minutes} />
                </td>
                <td>{latency(row.medianMs)}</td>
                <td>{latency(row.p95Ms)}</td>
                <td>
                  <Lines minutes={row.minutes} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {!showsAll && rows.length > SHOWN_AT_FIRST && (
        <footer className="row pager">
          <Button tone="quiet" onClick={() => setShowsAll(true)}>
            Show {rows.length - SHOWN_AT_FIRST} more
          </Button>
        </footer>
      )}
    </section>
  );
}
