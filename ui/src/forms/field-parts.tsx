import type { ReactNode } from 'react';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import { Button } from '../components/button.tsx';
import { Prose } from '../components/format.tsx';
import { Icon } from '../components/icon.tsx';
import { textAt, valueAt } from '../definition/paths.ts';
import type { Schema } from '../definition/schema.ts';
import { useEditing } from '../editor/editing.ts';
import { StepTile } from '../editor/step-tile.tsx';
import { remarksIn } from '../editor/use-report.ts';

export interface ControlProps {
  /** Resolved. */
  schema: Schema;
  path: Path;
  /** For a value that may be left out: what to remove when it is cleared. That is its parent if nothing else is in it. */
  removal?: Path;
  hasFocus?: boolean;
}

/** A control's name: its path within the selected step. */
export function useLabel(path: Path): string {
  const { selected } = useEditing();
  return formatPath(path.slice(selected.length < path.length ? selected.length : 0));
}

export function FindingsAt({ path }: { path: Path }): ReactNode {
  const key = formatPath(path);
  const remarks = remarksIn(useEditing().report).filter((remark) => remark.path === key);
  return [...new Map(remarks.map(({ message, tone }) => [message, tone]))].map(([message, tone]) => (
    <p key={message} className="field-finding" data-tone={tone}>
      <Prose text={message} />
    </p>
  ));
}

export function AddChip({ label, hint, onClick }: { label: string; hint?: string; onClick(): void }): ReactNode {
  return (
    <button type="button" className="chip" aria-label={`Add ${label}`} title={hint} onClick={onClick}>
      <Icon name="plus" />
      {label}
    </button>
  );
}

export function RemoveButton({ path, onRemove }: { path: Path; onRemove?(): void }): ReactNode {
  const { draft, isReadOnly } = useEditing();
  const label = useLabel(path);
  if (isReadOnly) return null;
  return (
    <Button icon="close" label={`Remove ${label}`} onClick={onRemove ?? (() => draft.edit({ op: 'remove', path }))} />
  );
}

/** Steps inside the selected one are edited in forms of their own. This leads there. */
export function StepLinks({ schema, path }: ControlProps): ReactNode {
  const { definition, select, addStep, isReadOnly } = useEditing();
  const value = valueAt(definition, path);
  const isSingle = schema['x-field'] === 'step';
  const listed = Array.isArray(value) ? value.map((_, index) => [...path, index]) : [];
  const places = isSingle && value !== undefined ? [path] : listed;
  return (
    <div className="row wrap chips">
      {places.map((place) => (
        <button key={place.join()} type="button" className="chip step-link" onClick={() => select(place)}>
          <StepTile type={textAt(definition, ...place, 'type') ?? ''} />
          {textAt(definition, ...place, 'id') ?? 'step'}
        </button>
      ))}
      {!isReadOnly && !(isSingle && places.length > 0) && (
        <AddChip label="step" onClick={() => addStep(isSingle ? path : [...path, places.length])} />
      )}
    </div>
  );
}
