import type { RunTrace } from '../../../src/engine/trace.ts';

/** A trace is stored when its run ends or is put away, so having none does not show that nothing has run. */
export function whyNoSteps({ state, written, uncertain }: Pick<RunTrace, 'state' | 'written' | 'uncertain'>): string {
  if (state === 'interrupted' || written || uncertain)
    return 'Steps may have run, but their trace was lost with the process.';
  if (state === 'queued') return 'It is in the queue. Its steps are shown once an instance has taken it.';
  return state === 'running' || state === 'waiting' ? 'Its steps are shown when it ends or waits.' : 'No step has run.';
}
