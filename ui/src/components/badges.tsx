import type { ReactNode } from 'react';
import type { RunState, StepState } from '../../../src/engine/trace.ts';

export type Tone = 'good' | 'bad' | 'warning' | 'info' | 'plain';

export const stateTones: Record<RunState | StepState, Tone> = {
  completed: 'good',
  failed: 'bad',
  interrupted: 'warning',
  waiting: 'info',
  running: 'info',
  queued: 'info',
  cancelled: 'plain',
  skipped: 'plain',
};

export function Badge({
  tone = 'plain',
  title,
  children,
}: {
  tone?: Tone;
  title?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <span className="badge" data-tone={tone} title={title}>
      {children}
    </span>
  );
}

export function StateBadge({ state }: { state: RunState | StepState }): ReactNode {
  return <Badge tone={stateTones[state]}>{state}</Badge>;
}

export function StatusBadge({ status }: { status: number }): ReactNode {
  return <Badge tone={status < 400 ? 'good' : 'bad'}>{status}</Badge>;
}

export function Endpoint({ method, path }: { method: string; path: string }): ReactNode {
  return (
    <code className="truncate" title={path}>
      <span className="method" data-method={method}>
        {method}
      </span>{' '}
      {path}
    </code>
  );
}
