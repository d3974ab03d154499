import { useEffect, useMemo } from 'react';
import type { TestRun } from '../../../src/service/service.ts';
import { Cell, useCell } from '../components/cell.ts';
import { TabStore } from '../editor/tab-store.ts';
import { NO_REPLIES } from './replies.ts';
import type { RequestForm } from './request.ts';

/** All that the author has set up to test one workflow, and what came of it. */
export interface BenchState {
  form: RequestForm;
  upstreams: 'real' | 'canned';
  /** The replies that real runs got. A canned run never changes them. */
  recorded?: string;
  /** The author's own replies, which are used in their place. */
  edited?: string;
  /** A real run has been recorded since the author began to edit. */
  isBehind?: boolean;
  running?: AbortController;
  /** The last run, or else why it has no result. */
  run?: TestRun;
  problem?: string;
  /** The draft as that run had it. */
  testedText?: string;
  wasCanned: boolean;
  hasRun?: boolean;
}

export interface TestBench {
  state: BenchState;
  /** The state by now, for code that has waited since its render. */
  current(): BenchState;
  update(changes: Partial<BenchState>): void;
}

const FRESH: BenchState = { form: { values: {}, headers: '', body: '' }, upstreams: 'real', wasCanned: false };

// The request is not stored, since it may hold a credential. It lasts until a reload.
const benches = new TabStore<BenchState>('test', ({ upstreams, recorded, edited, isBehind }) => ({
  ...FRESH,
  upstreams,
  recorded,
  edited,
  isBehind,
}));

export function repliesIn({ edited, recorded }: BenchState): string {
  return edited ?? recorded ?? NO_REPLIES;
}

export function useTestBench(workflow: string): TestBench {
  const cell = useMemo(() => new Cell(benches.get(workflow) ?? FRESH), [workflow]);
  const state = useCell(cell);
  useEffect(() => {
    const unsubscribe = cell.subscribe(() => benches.keep(workflow, { ...cell.get(), running: undefined }));
    return () => {
      unsubscribe();
      // Its result would reach no page, and nothing could stop it any more.
      cell.get().running?.abort();
    };
  }, [cell, workflow]);
  const update = (changes: Partial<BenchState>): void => cell.set({ ...cell.get(), ...changes });
  return { state, current: cell.get, update };
}
