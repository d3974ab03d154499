import type { ReactNode } from 'react';
import type { StepCall, WriteReport } from '../../../src/runs/write-report.ts';
import { Endpoint } from '../components/badges.tsx';

/** Where a step sends its write, as the definition has it. */
export function CallTarget({ call: { method, url, connection, type } }: { call: StepCall }): ReactNode {
  if (!method)
    return (
      type && (
        <span className="hint">{type === 'call' ? 'the writes of the workflow that it calls' : `a ${type} step`}</span>
      )
    );
  return (
    <span className="row">
      <Endpoint method={method} path={url ?? ''} />
      {connection && <span className="hint call-connection">on {connection}</span>}
    </span>
  );
}

export function CallList({ heading, calls }: { heading: string; calls: StepCall[] }): ReactNode {
  if (calls.length === 0) return null;
  return (
    <div>
      <h3>{heading}</h3>
      <ul className="calls">
        {[...new Map(calls.map((call) => [call.step, call])).values()].map((call) => (
          <li key={call.step}>
            <strong>{call.step}</strong>
            <CallTarget call={call} />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function owedCalls({ owed }: WriteReport): StepCall[] {
  return owed.map(({ undoes, call }) => call ?? { step: `the compensation of ${undoes}` });
}

export function standingWrites({ writes }: WriteReport): StepCall[] {
  return writes.filter(({ state, undoes }) => state === 'stands' && !undoes);
}
