import './forms.css';
import { type ReactNode, useEffect, useRef } from 'react';
import type { Finding } from '../../../src/document/finding.ts';
import { Button } from '../components/button.tsx';
import { Prose } from '../components/format.tsx';
import { liesIn, type Step } from '../definition/outline.ts';
import { REPLY, SETTINGS, useEditing } from '../editor/editing.ts';
import { placeBeside, removeStep, selectedStep, shiftAction } from '../editor/step-actions.ts';
import { StepTile } from '../editor/step-tile.tsx';
import { FindingsAt } from './field-parts.tsx';
import { ObjectFields } from './fields.tsx';

interface Props {
  /** Its field is brought into view, once. */
  shownFinding: Finding | undefined;
  onShown(next: undefined): void;
}

/** The form for whatever is selected in the graph. */
export function Inspector({ shownFinding, onShown }: Props): ReactNode {
  const editing = useEditing();
  const { draft, language, definition, selected } = editing;
  const step = selectedStep(editing);
  const isReply = selected[0] === REPLY[0];
  const path = step?.path ?? (isReply ? REPLY : SETTINGS);
  const schema = language.at(definition, path);
  const summary = path === SETTINGS ? 'How the workflow is called.' : schema.description;
  const form = useRef<HTMLDivElement>(null);

  useEffect(() => {
    if (!shownFinding || !form.current) return;
    const field = [...form.current.querySelectorAll<HTMLElement>('[data-path]')].findLast(({ dataset }) =>
      liesIn(shownFinding, dataset.path ?? ''),
    );
    field?.querySelector<HTMLElement>('textarea, [contenteditable], select:not(.kind)')?.focus({ preventScroll: true });
    const message = field?.querySelector(':scope > .field-finding');
    (message ?? field ?? form.current.firstElementChild)?.scrollIntoView({ block: 'center' });
    onShown(undefined);
  }, [shownFinding, onShown]);

  return (
    <aside id="inspector" className="inspector pane" aria-label="Settings" tabIndex={-1} onBlur={draft.settle}>
      <header className="pane-header">
        {step ? <StepTile type={step.type} /> : <StepTile type="" icon={isReply ? 'reply' : 'request'} />}
        <h2 className="truncate spacer">{step ? step.id : isReply ? 'Reply' : 'Request'}</h2>
        {step && !editing.isReadOnly && <StepButtons step={step} />}
      </header>
      <div ref={form} className="scroll padded stack">
        <p className="hint">
          <Prose text={summary} />
        </p>
        <FindingsAt path={path} />
        <ObjectFields
          schema={schema}
          path={path}
          removal={isReply ? REPLY : undefined}
          hidden={
            path === SETTINGS
              ? ['$schema', 'steps', 'response']
              : step && language.stepTypes.has(step.type)
                ? ['type']
                : []
          }
        />
      </div>
    </aside>
  );
}

function StepButtons({ step }: { step: Step }): ReactNode {
  const editing = useEditing();
  const [earlier, later] = [shiftAction(editing, step, -1), shiftAction(editing, step, 1)];
  const next = placeBeside(step, 1);
  return (
    <span>
      <Button icon="left" label="Move earlier" disabled={!earlier} onClick={earlier} />
      <Button icon="right" label="Move later" disabled={!later} onClick={later} />
      <Button icon="plus" label="Add a step after" disabled={!next} onClick={() => next && editing.addStep(next)} />
      <Button icon="trash" label="Remove step" onClick={() => removeStep(editing, step)} />
    </span>
  );
}
