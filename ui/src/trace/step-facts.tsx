import type { ReactNode } from 'react';
import type { StepTrace } from '../../../src/engine/trace.ts';
import { StateBadge } from '../components/badges.tsx';
import { elapsed, Prose } from '../components/format.tsx';
import { Notice } from '../components/states.tsx';

export function StepFacts({ step }: { step: StepTrace }): ReactNode {
  const facts = {
    State: <StateBadge state={step.state} />,
    Type: step.type,
    Request: step.url && <code>{`${step.method ?? ''} ${step.url}`}</code>,
    Connection: step.connection,
    Status: step.status,
    Started: `after ${elapsed(step.startMs)}`,
    Took: elapsed(step.durationMs),
    Attempts: step.attempts,
    Retried: step.retries?.map(({ outcome, waitMs }) => `${outcome}, then a pause of ${elapsed(waitMs)}`).join('\n'),
    Result: step.replayed && 'Taken from the journal, so nothing was sent again',
    Pages: step.pages,
    Items: step.items,
  };
  return (
    <>
      {step.error && (
        <Notice tone={step.state === 'failed' ? 'bad' : 'warning'}>
          <code>{step.error.code}</code> <Prose text={step.error.detail} />
        </Notice>
      )}
      {step.inspection?.message && <pre className="text-block">{step.inspection.message}</pre>}
      <dl className="facts">
        {Object.entries(facts).map(
          ([name, fact]) =>
            fact !== undefined && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{fact}</dd>
              </div>
            ),
        )}
      </dl>
    </>
  );
}
