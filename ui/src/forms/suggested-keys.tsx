import { type ReactNode, useEffect, useState } from 'react';
import type { Path } from '../../../src/document/finding.ts';
import { missingKeysAt, type Suggestion } from '../code/suggestions.ts';
import { useLatest } from '../components/use-latest.ts';
import { brief } from '../definition/outline.ts';
import { valueAt } from '../definition/paths.ts';
import { useEditing } from '../editor/editing.ts';
import { selectedStep } from '../editor/step-actions.ts';
import { AddChip } from './field-parts.tsx';

/** A chip for each parameter or body field that the step's operation takes here. */
export function SuggestedKeys({
  path,
  taken,
  onAdd,
}: {
  path: Path;
  taken: string[];
  onAdd(key: string): void;
}): ReactNode {
  const editing = useEditing();
  const latest = useLatest({ ...editing, path });
  const [keys, setKeys] = useState<Suggestion[]>([]);
  const question = JSON.stringify([path, taken, brief(valueAt(selectedStep(editing)?.value, ['target']) ?? null)]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the answer changes with `question`, not with each keystroke.
  useEffect(() => {
    let isWanted = true;
    const { draft, definition, path: place } = latest();
    missingKeysAt(draft.name, definition, place).then((found) => isWanted && setKeys(found));
    return () => {
      isWanted = false;
    };
  }, [latest, question]);

  const offered = keys.filter(({ label }) => !taken.includes(label));
  if (offered.length === 0) return null;
  return (
    <div className="row wrap chips">
      {offered.map(({ label, detail, info }) => (
        <AddChip key={label} label={detail ? `${label} (${detail})` : label} hint={info} onClick={() => onAdd(label)} />
      ))}
    </div>
  );
}
