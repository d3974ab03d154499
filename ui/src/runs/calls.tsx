import type { ReactNode } from 'react';
import type { StepCall } from '../../../src/runs/step-call.ts';
import { Endpoint } from '../components/badges.tsx';
import type { Outlook } from './outlook.ts';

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

export function Consequences({ outlook: { summary, lists } }: { outlook: Outlook }): ReactNode {
  return (
    <>
      <p>{summary}</p>
      {lists.map(({ heading, calls }) => (
        <div key={heading}>
          <h3>{heading}</h3>
          <ul className="calls">
            {calls.map((call) => (
              <li key={call.label}>
                <strong>{call.label}</strong>
                <CallTarget call={call} />
              </li>
            ))}
          </ul>
        </div>
      ))}
    </>
  );
}
