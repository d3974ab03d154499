import { type ReactNode, useCallback, useState } from 'react';
import type { RunView } from '../../../src/service/service.ts';
import { api } from '../api/api.ts';
import { useResource } from '../api/use-resource.ts';
import { links } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { StateBadge, StatusBadge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { elapsed, TimeAgo } from '../components/format.tsx';
import { Loaded, Notice } from '../components/states.tsx';
import { toast } from '../components/toast.tsx';
import { JsonTree } from '../trace/json-tree.tsx';
import { RunProblems } from '../trace/run-problems.tsx';
import { StepFacts } from '../trace/step-facts.tsx';
import { Waterfall } from '../trace/waterfall.tsx';

interface Props {
  id: string;
  onChange(): void;
  /** An empty id closes the run. */
  onOpen(id: string): void;
}

const REFRESH_MS = 1000;

const isActive = ({ state }: RunView): boolean => state === 'queued' || state === 'running' || state === 'waiting';

export function RunDetail({ id, onChange, onOpen }: Props): ReactNode {
  const [isLive, setLive] = useState(false);
  const resource = useResource(
    useCallback(() => api.run(id), [id]),
    isLive ? REFRESH_MS : undefined,
  );
  const run = resource.data;
  if (run && isActive(run) !== isLive) setLive(!isLive);
  const mayEdit = useMay('edit');
  const canRerun = run?.attempt !== undefined && (run.state === 'failed' || run.state === 'interrupted');

  const cancel = async (): Promise<void> => {
    const body = 'It stops at its current step, and the compensations of the writes that it has made are run.';
    if (!(await confirm({ title: 'Cancel this run?', body, action: 'Cancel the run' }))) return;
    await api.cancel(id);
    resource.reload();
    onChange();
  };
  const rerun = async (): Promise<void> => {
    const body =
      'It runs again with the same input and version. Writes that took effect and were not undone are not sent again.';
    if (!(await confirm({ title: 'Run it again?', body, action: 'Run again' }))) return;
    onOpen((await api.rerun(id)).runId);
    toast('Started again');
    resource.reload();
    onChange();
  };

  return (
    <section className="card pane run-detail" aria-label="Trace">
      <header className="pane-header">
        {run && (
          <>
            <h2 className="truncate">
              {run.version > 0 ? <a href={links.workflow(run.workflow)}>{run.workflow}</a> : run.workflow}
            </h2>
            <StateBadge state={run.state} />
            {run.status !== undefined && <StatusBadge status={run.status} />}
          </>
        )}
        <span className="spacer" />
        {mayEdit && isLive && <Button onClick={cancel}>Cancel</Button>}
        {mayEdit && canRerun && (
          <Button icon="redo" onClick={rerun}>
            Rerun
          </Button>
        )}
        <Button icon="close" label="Close the trace" onClick={() => onOpen('')} />
      </header>
      <Loaded resource={resource}>{(loaded) => <Trace run={loaded} />}</Loaded>
    </section>
  );
}

function Trace({ run }: { run: RunView }): ReactNode {
  const [openIndex, setOpenIndex] = useState<number>();
  const step = openIndex === undefined ? undefined : run.steps[openIndex];
  return (
    <>
      <div className="padded stack">
        <p className="hint">
          <code>{run.id}</code> · started <TimeAgo time={run.startedAt} /> by {run.caller ?? 'an anonymous caller'}
          {run.tenant && ` for ${run.tenant}`} · {elapsed(run.durationMs)}
        </p>
        {run.waitsFor && (
          <Notice tone="info">
            <strong>Waits for a signal to</strong> {run.waitsFor.join(', ')}
          </Notice>
        )}
        {run.waitsBehind && (
          <Notice tone="info">
            <strong>Waits for its turn, behind the run</strong> {run.waitsBehind}
          </Notice>
        )}
        {run.lateSignals && (
          <Notice tone="warning">
            <strong>A signal came after the run had stopped waiting:</strong> {run.lateSignals.join(', ')}
          </Notice>
        )}
        <RunProblems trace={run} />
      </div>
      <Waterfall trace={run} openIndex={openIndex} onOpen={setOpenIndex} />
      <div className="padded stack run-facts">
        {step && <h3>Step {step.id}</h3>}
        {step && <StepFacts step={step} />}
        {run.reply && <h3>Reply</h3>}
        {run.reply && <JsonTree value={run.reply.body} />}
        <p className="hint">Traces hold timings and statuses, never payloads. A test run in the editor shows those.</p>
      </div>
    </>
  );
}
