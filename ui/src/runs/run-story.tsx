import { type ReactNode, useCallback } from 'react';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { DialogButton } from '../components/dialog-button.tsx';
import { named } from '../components/format.tsx';
import { Loaded, Notice } from '../components/states.tsx';
import { RunError, RunProblems } from '../trace/run-problems.tsx';
import { Remedies } from './remedies.tsx';
import { SignalDialog } from './signal-dialog.tsx';
import { isActive, whyAttention, writeName } from './wording.ts';
import { WriteList } from './write-list.tsx';

/** In plain words: what the run waits for, why it failed, what it left behind, and what can be done about that. */
export function RunStory({ run }: { run: RunView }): ReactNode {
  const mayEdit = useMay('edit');
  const isStored = run.attempt !== undefined;
  const hasAftermath = isStored && !isActive(run) && (run.state !== 'completed' || run.attention);
  return (
    <>
      {run.attention && (
        <Notice tone="warning">
          <strong>This run needs a person.</strong> {whyAttention(run)}.
        </Notice>
      )}
      {run.waitsFor?.map((key) => (
        <Notice
          key={key}
          tone="info"
          action={
            mayEdit && (
              <DialogButton icon="send" dialog={(close) => <SignalDialog run={run} signalKey={key} onClose={close} />}>
                Send the signal
              </DialogButton>
            )
          }
        >
          <strong>Waits for a signal to</strong> <code>{key}</code>
        </Notice>
      ))}
      {run.waitsBehind && (
        <Notice tone="info">
          <strong>Waits for its turn, behind the run</strong>{' '}
          <a href={links.runs({ run: run.waitsBehind })}>{run.waitsBehind}</a>
        </Notice>
      )}
      {run.lateSignals && (
        <Notice tone="warning">
          <strong>A signal came after the run had stopped waiting:</strong> <code>{run.lateSignals.join(', ')}</code>
          <p>What it waited for may have happened after all.</p>
        </Notice>
      )}
      {run.earlierAttempts?.map(
        ({ attempt, uncertain }) =>
          uncertain && (
            <Notice key={attempt} tone={run.state === 'completed' ? 'info' : 'warning'}>
              <strong>
                Attempt {attempt} left it unknown whether {named(uncertain)} took effect.
              </strong>{' '}
              A rerun sends such a write again as it was, with any key that it had.
            </Notice>
          ),
      )}
      {hasAftermath ? <RunError error={run.error} /> : <RunProblems trace={run} />}
      {hasAftermath && <Aftermath key={JSON.stringify({ ...run, steps: [], earlierAttempts: [] })} run={run} />}
      {!hasAftermath && run.attention && mayEdit && <Remedies run={run} />}
    </>
  );
}

/** Reading the journal costs more than reading the run, so it is done again only when the run has changed. */
function Aftermath({ run }: { run: RunView }): ReactNode {
  const { id } = run;
  const mayEdit = useMay('edit');
  const resource = useResource(useCallback(() => runsApi.writes(id), [id]));
  return (
    <Loaded resource={resource}>
      {(report) => (
        <>
          <WriteList run={run} report={report} />
          {mayEdit && <Remedies run={run} report={report} />}
        </>
      )}
    </Loaded>
  );
}

/** What people have said of one attempt. */
export function Decisions({ attempt }: { attempt: Pick<RunView, 'settled' | 'dismissed'> }): ReactNode {
  const { settled = [], dismissed } = attempt;
  if (settled.length === 0 && !dismissed) return null;
  return (
    <Notice tone="info">
      {settled.map((answer) => (
        <p key={`${writeName(answer)} ${answer.happened}`}>
          <strong>{answer.by ?? 'Someone'}</strong> settled <strong>{writeName(answer)}</strong>: it{' '}
          {answer.happened ? 'happened' : 'did not happen'}.
        </p>
      ))}
      {dismissed && (
        <p>
          <strong>{dismissed.by ?? 'Someone'}</strong> dismissed it{dismissed.note ? `: ${dismissed.note}` : '.'}
        </p>
      )}
    </Notice>
  );
}
