import { type ReactNode, useState } from 'react';
import type { StepTrace } from '../../../src/engine/trace.ts';
import type { TestRun } from '../../../src/service/service.ts';
import { Badge, StatusBadge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { downloadText } from '../components/export-text.ts';
import { elapsed } from '../components/format.tsx';
import type { Step } from '../definition/outline.ts';
import { isOfCalledWorkflow } from '../definition/traced-steps.ts';
import { useEditing } from '../editor/editing.ts';
import { Body, HeaderList } from '../trace/payload.tsx';
import { RunProblems } from '../trace/run-problems.tsx';
import { Waterfall } from '../trace/waterfall.tsx';
import { StepInspection } from './step-inspection.tsx';

interface Props {
  run: TestRun;
  isCanned: boolean;
  /** The draft has been edited since. */
  isOutdated: boolean;
  /** Stands above the reply. */
  children: ReactNode;
}

export function TestResult({ run: { reply, trace, testFile }, isCanned, isOutdated, children }: Props): ReactNode {
  const { draft, outline, select } = useEditing();
  const [openIndex, setOpenIndex] = useState<number>();
  const traced = openIndex === undefined ? undefined : trace.steps[openIndex];
  const stepOf = (pass: StepTrace | undefined): Step | undefined =>
    pass && !isOfCalledWorkflow(trace, pass, outline) ? outline.steps.find(({ id }) => id === pass.id) : undefined;

  const open = (index: number): void => {
    setOpenIndex(index);
    const step = stepOf(trace.steps[index]);
    if (step) select(step.path);
  };

  return (
    <>
      <section className="test-waterfall pane" aria-label="Waterfall">
        <header className="pane-header">
          <button
            type="button"
            className="row reply-link"
            aria-pressed={!traced}
            onClick={() => setOpenIndex(undefined)}
          >
            <strong>Reply</strong>
            <StatusBadge status={reply.status} />
            <span className="hint">{elapsed(trace.durationMs)}</span>
          </button>
          {isCanned && <Badge title="No upstream was reached">canned</Badge>}
          {isOutdated && <Badge tone="warning">edited since this run</Badge>}
          <span className="spacer" />
          <Button icon="download" tone="quiet" onClick={() => downloadText(testFile, `${draft.name}.test.yaml`)}>
            Save as a test
          </Button>
        </header>
        <Waterfall trace={trace} openIndex={openIndex} onOpen={open} />
      </section>
      <section className="test-detail pane" aria-label={traced ? `Details of ${traced.id}` : 'Reply'}>
        {traced ? (
          <StepInspection key={openIndex} traced={traced} step={stepOf(traced)} isCanned={isCanned} />
        ) : (
          <div className="scroll padded stack">
            {children}
            <RunProblems trace={trace} />
            <Body text={reply.body} />
            <HeaderList headers={reply.headers} />
          </div>
        )}
      </section>
    </>
  );
}
