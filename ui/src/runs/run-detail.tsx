import { type ReactNode, useCallback, useState } from 'react';
import type { EarlierAttempt } from '../../../src/runs/run-result.ts';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { links } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { StateBadge, StatusBadge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { copyText } from '../components/export-text.ts';
import { elapsed, TimeAgo } from '../components/format.tsx';
import { Loaded } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { JsonTree } from '../trace/json-tree.tsx';
import { RunProblems } from '../trace/run-problems.tsx';
import { StepFacts } from '../trace/step-facts.tsx';
import { Waterfall } from '../trace/waterfall.tsx';
import { announceRunChange, useRunResource } from './attention.ts';
import { PayloadsDialog } from './payloads-dialog.tsx';
import { Decisions, RunStory } from './run-story.tsx';
import { isActive } from './wording.ts';

/** A run that has ended can still be settled or rerun by someone else, or by its schedule. */
const REFRESH_MS = { active: 1000, ended: 3000 };

export function RunDetail({ id, onClose }: { id: string; onClose(): void }): ReactNode {
  const [isLive, setLive] = useState(false);
  const resource = useRunResource(
    useCallback(() => runsApi.get(id), [id]),
    isLive ? REFRESH_MS.active : REFRESH_MS.ended,
  );
  const run = resource.data;
  if (run && isActive(run) !== isLive) setLive(!isLive);
  const mayEdit = useMay('edit');
  const mayInspect = useMay('administer') && run?.attempt !== undefined && run.state !== 'completed';

  const cancel = async (): Promise<void> => {
    const body = 'It stops at its current step, and the compensations of the writes that it has made are sent.';
    if (!(await confirm({ title: 'Cancel this run?', body, action: 'Cancel the run' }))) return;
    // Cancelling a run that has ended would undo it, which is not what was asked.
    const isStillActive = isActive(await runsApi.get(id));
    if (isStillActive) await runsApi.cancel(id);
    announceRunChange();
    if (!isStillActive) throw new Error('The run has ended meanwhile, so it was not cancelled.');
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
        {mayInspect && (
          <DialogButton
            icon="lock"
            title="Opening them is logged"
            dialog={(close) => <PayloadsDialog id={id} onClose={close} />}
          >
            Payloads
          </DialogButton>
        )}
        {mayEdit && isLive && <Button onClick={cancel}>Cancel</Button>}
        <Button icon="close" label="Close the trace" onClick={onClose} />
      </header>
      <Loaded resource={resource}>{(loaded) => <Attempts key={loaded.attempt} run={loaded} />}</Loaded>
    </section>
  );
}

function Attempts({ run }: { run: RunView }): ReactNode {
  const { earlierAttempts = [], attempt = 1 } = run;
  const [chosen, choose] = useState(String(attempt));
  const earlier = earlierAttempts.find((each) => String(each.attempt) === chosen);
  const options = [...earlierAttempts.map((each) => each.attempt), attempt].map(
    (number) => [String(number), `Attempt ${number}`] as const,
  );
  const shown = earlier ?? run;
  return (
    <div className="scroll">
      <div className="padded stack">
        <div>
          <p className="row run-id">
            <code>{run.id}</code>
            <Button icon="copy" label="Copy the run's id" onClick={() => copyText(run.id, "the run's id")} />
          </p>
          <p className="hint">
            Started <TimeAgo time={shown.startedAt} /> by {run.caller ?? 'an anonymous caller'}
            {run.tenant && ` for ${run.tenant}`} · {elapsed(shown.durationMs)}
            {run.version > 0 && ` · version ${run.version}`}
          </p>
        </div>
        {options.length > 1 && <Tabs label="Attempts" options={options} value={chosen} onChange={choose} />}
        {earlier ? <RunProblems trace={earlier} /> : <RunStory run={run} />}
        <Decisions attempt={shown} />
      </div>
      <Steps key={chosen} attempt={shown} />
      {!earlier && run.reply && (
        <div className="padded stack run-facts">
          <h3>Reply</h3>
          <JsonTree value={run.reply.body} />
        </div>
      )}
    </div>
  );
}

function Steps({ attempt }: { attempt: RunView | EarlierAttempt }): ReactNode {
  const [openIndex, setOpenIndex] = useState<number>();
  const step = openIndex === undefined ? undefined : attempt.steps[openIndex];
  return (
    <>
      <Waterfall trace={attempt} openIndex={openIndex} onOpen={setOpenIndex} />
      {step && (
        <div className="padded stack run-facts">
          <h3>Step {step.id}</h3>
          <StepFacts step={step} />
        </div>
      )}
    </>
  );
}
