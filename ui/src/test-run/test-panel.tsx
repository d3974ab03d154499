import './test-run.css';
import { type ReactNode, useState } from 'react';
import { createPortal } from 'react-dom';
import type { TestRun } from '../../../src/service/service.ts';
import { api } from '../api/api.ts';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { copyText } from '../components/export-text.ts';
import { Empty, Loading, Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { useLatest } from '../components/use-latest.ts';
import { useEditing } from '../editor/editing.ts';
import { useButtonShortcut } from '../editor/use-shortcut.ts';
import { RepliesDialog, readReplies, repliesOf } from './canned-replies.tsx';
import { buildRequest, curlCommand, type RequestForm, requestFields } from './request.ts';
import { RequestInputs } from './request-inputs.tsx';
import { TestResult } from './test-result.tsx';

interface Props {
  run: TestRun | undefined;
  /** Where its buttons go, so that they stay in sight while the panel is hidden. */
  toolbar: HTMLElement | null;
  onStart(): void;
  onRun(run: TestRun): void;
  onFindings(): void;
}

const UPSTREAMS = [
  ['real', 'Real calls'],
  ['canned', 'Canned replies'],
] as const;

export function TestPanel({ run, toolbar, onStart, onRun, onFindings }: Props): ReactNode {
  const editing = useEditing();
  const latest = useLatest(editing);
  const { draft, definition, report } = editing;
  const [form, setForm] = useState<RequestForm>({ values: {}, headers: '', body: '' });
  const [upstreams, setUpstreams] = useState<'real' | 'canned'>('real');
  const [ownReplies, setOwnReplies] = useState<string>();
  const [isEditingReplies, setEditingReplies] = useState(false);
  const [isRunning, setRunning] = useState(false);
  const runButton = useButtonShortcut('enter', editing.isShown);
  const fields = requestFields(definition, report.inputs, form);
  const replies = (): string => ownReplies ?? repliesOf(run);
  const isReal = upstreams === 'real';
  const willWrite = isReal && report.writes.length > 0;

  const start = async (): Promise<void> => {
    onStart();
    const { name } = draft;
    const source = draft.settle().text;
    // The report on screen may be one keystroke behind, and that keystroke may have added a write.
    const { findings, inputs, writes } = await api.check(name, source);
    if (findings.length > 0) {
      onFindings();
      throw new Error('Not run: fix the findings first.');
    }
    const current = latest().definition;
    const test = {
      ...(!isReal && readReplies(replies())),
      source,
      name,
      request: buildRequest(current, requestFields(current, inputs, form), form),
    };
    const body = `These steps can change data in real systems, and a test does not undo that: ${writes.join(', ')}.`;
    if (
      isReal &&
      writes.length > 0 &&
      !(await confirm({ title: 'Send real writes?', body, action: 'Send real writes' }))
    )
      return;
    setRunning(true);
    onRun(await api.test(test).finally(() => setRunning(false)));
  };

  const chooseUpstreams = (choice: typeof upstreams): void => {
    // Later canned runs must not replace the replies that they were given.
    if (choice === 'canned' && run) setOwnReplies(replies());
    setUpstreams(choice);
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
      <Tabs label="Upstreams" look="segments" options={UPSTREAMS} value={upstreams} onChange={chooseUpstreams} />
      {!isReal && <Button onClick={() => setEditingReplies(true)}>Edit replies</Button>}
      {willWrite && (
        <Notice tone="warning">
          <span className="truncate" title={report.writes.join(', ')}>
            <strong>This test sends real writes:</strong> {report.writes.join(', ')}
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
          <RequestInputs fields={fields} form={form} onChange={setForm} />
        </div>
      </section>
      {isRunning ? (
        <Loading label="Running" />
      ) : run ? (
        <TestResult key={run.trace.id} run={run} />
      ) : (
        <Empty icon="waterfall" title="Try the draft before you save it">
          Run it to see the reply, a waterfall of its steps, and what each one sent and got back.
        </Empty>
      )}
      {isEditingReplies && (
        <RepliesDialog
          text={replies()}
          lastRun={run}
          onChange={setOwnReplies}
          onClose={() => setEditingReplies(false)}
        />
      )}
    </>
  );
}
