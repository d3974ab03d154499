import type { ReactNode } from 'react';
import type { CompensationReport, RunTrace } from '../../../src/engine/trace.ts';
import { Prose } from '../components/format.tsx';
import { Notice } from '../components/states.tsx';

const OUTCOMES: Record<CompensationReport['state'], string> = {
  completed: 'Undone:',
  failed: 'Not undone, since the compensation failed:',
  withheld: 'Not undone, since the compensation was held back:',
};

export function RunError({ error }: Pick<RunTrace, 'error'>): ReactNode {
  if (!error) return null;
  const verb = error.code === 'interrupted' ? 'Cut off' : error.code === 'cancelled' ? 'Cancelled' : 'Failed';
  return (
    <Notice tone={error.code === 'cancelled' ? 'info' : 'bad'}>
      <strong>{error.step ? `${verb} at ${error.step}` : verb}</strong>{' '}
      {error.code !== 'cancelled' && <code>{error.code}</code>}
      <p>
        <Prose text={error.detail} />
      </p>
    </Notice>
  );
}

/** Why a run failed, and what that may have left behind. */
export function RunProblems({
  trace,
}: {
  trace: Pick<RunTrace, 'error' | 'written' | 'uncertain' | 'compensations'>;
}): ReactNode {
  const { error, written, uncertain = [], compensations = [] } = trace;
  return (
    <>
      <RunError error={error} />
      {uncertain.length > 0 && (
        <Notice tone="warning">
          <strong>These writes may or may not have taken effect:</strong> {uncertain.join(', ')}
        </Notice>
      )}
      {error && written && (
        <Notice tone="info">
          <strong>These writes stand:</strong> {written.join(', ')}
        </Notice>
      )}
      {[...Map.groupBy(compensations, ({ state }) => state)].map(([state, reports]) => (
        <Notice key={state} tone={state === 'completed' ? 'info' : 'warning'}>
          <strong>{OUTCOMES[state]}</strong> {[...new Set(reports.map(({ step }) => step))].join(', ')}
        </Notice>
      ))}
    </>
  );
}
