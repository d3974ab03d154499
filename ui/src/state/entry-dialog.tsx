import { type ReactNode, useState } from 'react';
import type { StateView } from '../../../src/service/state-service.ts';
import { type Shelf, stateApi } from '../api/operations.ts';
import { JsonField, jsonToType, TextField, typedJson } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { toast } from '../components/toast.tsx';

interface Props {
  shelf: Shelf;
  /** Undefined for a new one. */
  entry?: StateView;
  onSaved(namespace: string): void;
  onClose(): void;
}

export function EntryDialog({ shelf, entry, onSaved, onClose }: Props): ReactNode {
  const [namespace, setNamespace] = useState(shelf.namespace);
  const [key, setKey] = useState(entry?.key ?? '');
  const [value, setValue] = useState(entry ? jsonToType(entry.value) : '');
  // Saving replaces the expiry too, so the time that is left is offered again.
  const [ttl, setTtl] = useState(
    entry?.expiresAt ? `${Math.max(1, Math.ceil((Date.parse(entry.expiresAt) - Date.now()) / 1000))}s` : '',
  );
  const save = async (): Promise<void> => {
    await stateApi.put({ ...shelf, namespace }, key, typedJson(value, 'The value'), ttl.trim());
    toast(`Set ${key}`);
    onSaved(namespace);
  };
  return (
    <FormDialog title={entry ? `Change ${entry.key}` : 'Set an entry'} action="Save" onSubmit={save} onClose={onClose}>
      <p>
        The next run{shelf.tenant && ` for ${shelf.tenant}`} that reads it gets this value. One that is in progress may
        still write over it.
      </p>
      {!entry && (
        <TextField
          label="Namespace"
          hint="By default, a workflow uses its own name."
          required
          value={namespace}
          onChange={setNamespace}
        />
      )}
      {!entry && (
        <TextField label="Key" hint="An entry with this key is replaced." required value={key} onChange={setKey} />
      )}
      <JsonField
        label="Value"
        hint="As JSON, so text needs double quotes."
        required
        value={value}
        onChange={setValue}
      />
      <TextField
        label="Keep for"
        placeholder="Until it is deleted"
        hint="Such as 90s, 12h or 7d."
        value={ttl}
        onChange={setTtl}
      />
    </FormDialog>
  );
}
