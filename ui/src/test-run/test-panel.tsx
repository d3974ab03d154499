import './test-run.css';
import { type ReactNode, useState } from 'react';
import { createPortal } from 'react-dom';
import type { JsonObject } from '../../../src/data/json.ts';
import { api } from '../api/api.ts';
import { messageOf } from '../api/client.ts';
import { Button } from '../components/button.tsx';
import { useCell } from '../components/cell.ts';
import { confirm } from '../components/confirm.tsx';
import { copyText } from '../components/export-text.ts';
import { Empty, Loading, Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { useLatest } from '../components/use-latest.ts';
import type { Outline } from '../definition/outline.ts';
import { useEditing } from '../editor/editing.ts';
import { useButtonShortcut } from '../editor/use-shortcut.ts';
import { RepliesDialog } from './canned-replies.tsx';
import { missingIn, readReplies, recordedReplies, withRepliesFor } from './replies.ts';
import { buildRequest, curlCommand, requestFields } from './request.ts';
import { RequestInputs } from './request-inputs.tsx';
import { runAs } from './run-as.ts';
import { repliesIn, type TestBench } from './test-bench.ts';
import { TestResult } from './test-result.tsx';

interface Props {
  bench: TestBench;
  /** Where its buttons go, so that they stay in sight while the panel is hidden. */
  toolbar: HTMLElement | null;
  onStart(): void;
  onFindings(): void;
}

const UPSTREAMS = [
  ['real', 'Real calls'],
  ['canned', 'Canned replies'],
] as const;

const STOPPED = 'You stopped it. A write that had begun is awaited, and then its compensations run.';

/** The steps whose work a real test leaves behind. Its state stays its own, but a signal that it takes reaches no other run. */
function lastingSteps(writes: readonly string[], { steps }: Outline): string[] {
  const idsOf = (wanted: string): string[] => steps.filter(({ type }) => type === wanted).map(({ id }) => id);
  const stateSteps = idsOf('state');
  return [...writes.filter((id) => !stateSteps.includes(id)), ...idsOf('await')];
}

export function TestPanel({ bench, toolbar, onStart, onFindings }: Props): ReactNode {
  const editing = useEditing();
  const latest = useLatest(editing);
  const { draft, definition, outline, report } = editing;
  const { text } = useCell(draft.state);
  const { state, update } = bench;
  const { form, upstreams, run, problem } = state;
  const [isEditingReplies, setEditingReplies] = useState(false);
  const runButton = useButtonShortcut('enter', editing.isShown);
  const fields = requestFields(definition, report.inputs, form);
  const isReal = upstreams === 'real';
  const writers = lastingSteps(report.writes, outline);
  const willWrite = isReal && writers.length > 0;
  const awaits = outline.steps.some(({ type }) => type === 'await');
  const missing = run ? missingIn(run) : [];

  /** Undefined if the author thinks better of it. */
  const prepare = async (): Promise<(JsonObject & { source: string }) | undefined> => {
    const { name } = draft;
    const source = draft.settle().text;
    // The report on screen may be one keystroke behind, and that keystroke may have added a write.
    const { findings, inputs, writes } = await api.check(name, source);
    if (findings.length > 0) {
      onFindings();
      throw new Error('It was not run. Fix the findings first.');
    }
    const current = latest().definition;
    const request = buildRequest(current, requestFields(current, inputs, form), form);
    const test = { ...(!isReal && readReplies(repliesIn(state))), ...runAs(current, form), source, name, request };
    const lasting = lastingSteps(writes, latest().outline);
    const body = `These steps can change data in real systems, and a test does not undo that: ${lasting.join(', ')}.`;
    const question = { title: 'Send real writes?', body, action: 'Send real writes' };
    return !isReal || lasting.length === 0 || (await confirm(question)) ? test : undefined;
  };

  const start = async (): Promise<void> => {
    if (state.running) return;
    onStart();
    const running = new AbortController();
    try {
      const test = await prepare();
      if (!test) return;
      update({ running, run: undefined, problem: undefined });
      const result = await api.test(test, running.signal);
      update({ running: undefined, run: result, testedText: test.source, wasCanned: !isReal, hasRun: true });
      const { recorded: earlier, edited } = bench.current();
      const recorded = isReal ? recordedReplies(result.testFile, earlier) : earlier;
      if (recorded !== earlier) update({ recorded, isBehind: edited !== undefined });
    } catch (error) {
      update({ running: undefined, run: undefined, problem: running.signal.aborted ? STOPPED : messageOf(error) });
    }
  };

  const addMissingReplies = async (): Promise<void> => {
    if (run) update({ edited: withRepliesFor(repliesIn(state), run) });
    setEditingReplies(true);
  };
  const copyCurl = async (): Promise<void> =>
    copyText(
      curlCommand(location.origin, draft.name, definition, buildRequest(definition, fields, form)),
      'a curl command for the saved workflow',
    );

  const controls = (
    <>
      <Button
        ref={runButton}
        icon="play"
        tone={willWrite ? 'warning' : 'primary'}
        title="Run the draft (Ctrl+Enter)"
        onClick={start}
      >
        Run test
      </Button>
      {state.running && <Button onClick={() => state.running?.abort()}>Stop</Button>}
      <Tabs
        label="Upstreams"
        look="segments"
        options={UPSTREAMS}
        value={upstreams}
        onChange={(choice) => update({ upstreams: choice })}
      />
      {!isReal && <Button onClick={() => setEditingReplies(true)}>Edit replies</Button>}
      {!isReal && state.isBehind && (
        <Notice tone="info">
          <span className="truncate">Your edited replies are older than the last real run.</span>
        </Notice>
      )}
      {willWrite && (
        <Notice tone="warning">
          <span className="truncate" title={writers.join(', ')}>
            <strong>This test sends real writes:</strong> {writers.join(', ')}
          </span>
        </Notice>
      )}
    </>
  );

  return (
    <>
      {toolbar && createPortal(controls, toolbar)}
      <section className="test-form pane" aria-label="Test request">
        <header className="pane-header">
          <strong className="spacer">Request</strong>
          <Button icon="terminal" tone="quiet" onClick={copyCurl}>
            Copy as curl
          </Button>
        </header>
        <div className="scroll padded stack">
          <RequestInputs
            fields={fields}
            form={form}
            onChange={(changes) => update({ form: { ...bench.current().form, ...changes } })}
          />
        </div>
      </section>
      {state.running ? (
        <Loading label={isReal && awaits ? 'Running. An await step waits for a real signal' : 'Running'} />
      ) : run ? (
        <TestResult key={run.trace.id} run={run} isCanned={state.wasCanned} isOutdated={text !== state.testedText}>
          {missing.length > 0 && (
            <Notice tone="warning" action={<Button onClick={addMissingReplies}>Add to the replies</Button>}>
              No canned reply matches {missing.join(', ')}.
            </Notice>
          )}
        </TestResult>
      ) : problem ? (
        <Empty icon="alert" title="The test has no result">
          <span role="alert">{problem}</span>
        </Empty>
      ) : (
        <Empty icon="waterfall" title="Try the draft before you save it">
          Run it to see the reply, a waterfall of its steps, and what each one sent and got back.
        </Empty>
      )}
      {isEditingReplies && <RepliesDialog bench={bench} onClose={() => setEditingReplies(false)} />}
    </>
  );
}
