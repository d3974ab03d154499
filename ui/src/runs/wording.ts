import type { UnsettledWrite } from '../../../src/engine/trace.ts';
import type { RunSummary } from '../../../src/service/service.ts';
import { named } from '../components/format.tsx';

export function isActive({ state }: Pick<RunSummary, 'state'>): boolean {
  return state === 'queued' || state === 'running' || state === 'waiting';
}

export function writeName({ step, pass }: UnsettledWrite): string {
  return pass === undefined ? step : `${step} #${[pass].flat().join('.')}`;
}

/** In one line, why a run has `attention`. */
export function whyAttention({ state, uncertain, compensations = [], written }: RunSummary): string {
  if (uncertain) return `Nobody knows whether ${named(uncertain)} took effect`;
  const notUndone = compensations.filter((report) => report.state !== 'completed').map(({ step }) => step);
  if (notUndone.length > 0) return `${named(notUndone)} could not be undone`;
  if (state === 'interrupted') return written ? `It was cut off after writing ${named(written)}` : 'It was cut off';
  // What is left are a late signal, and a schedule that has given up on its reruns.
  return state === 'failed' && written
    ? `It left ${named(written)} standing`
    : 'A signal came after it had stopped waiting';
}
