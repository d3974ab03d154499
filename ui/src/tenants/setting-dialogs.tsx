import { type ReactNode, useState } from 'react';
import { isJsonObject, type JsonObject } from '../../../src/data/json.ts';
import type { TenantView } from '../../../src/service/tenant-service.ts';
import type { TenantPatch } from '../../../src/tenants/patch-settings.ts';
import { JsonField, jsonToType, TextField, typedJson } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';

interface Props {
  change(patch: TenantPatch): Promise<void>;
  onClose(): void;
}

/** By type of `auth`: its usual fields. Any other goes under the further settings. */
const AUTH_FIELDS: Record<string, string[]> = {
  bearer: ['token'],
  basic: ['username', 'password'],
  apiKey: ['header', 'query', 'value'],
  oauth2: ['tokenUrl', 'clientId', 'clientSecret', 'refreshToken', 'scope'],
};
const SECRET_FIELDS = ['token', 'password', 'value', 'clientSecret', 'refreshToken'];

function typedObject(text: string, label: string): JsonObject {
  const value = text.trim() === '' ? {} : typedJson(text, label);
  if (!isJsonObject(value)) throw new Error(`${label} must be an object, in braces.`);
  return value;
}

export function ConnectionDialog(
  props: Props & { name: string; connection: TenantView['connections'][string] | undefined },
): ReactNode {
  const { name, connection, change, onClose } = props;
  const [baseUrl, setBaseUrl] = useState(connection?.baseUrl ?? '');
  const [type, setType] = useState(connection?.auth ? 'keep' : 'none');
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [further, setFurther] = useState('');
  const fields = AUTH_FIELDS[type] ?? [];

  const save = (): Promise<void> => {
    const more = typedObject(further, 'Further settings');
    // Spaces come along when a token is pasted, and nobody can see them afterwards. Only a Basic password may have
    // them, or be empty.
    const given = fields
      .map((field) => [field, field === 'password' ? (typed[field] ?? '') : typed[field]?.trim()])
      .filter(([field, text]) => text || field === 'password');
    const moreAuth = more.auth !== undefined && isJsonObject(more.auth) ? more.auth : {};
    const auth = type === 'none' ? null : { type, ...Object.fromEntries(given), ...moreAuth };
    if (fields.length === 0 && more.auth !== undefined)
      throw new Error('To set auth, choose its type under Credentials.');
    return change({ connections: { [name]: { baseUrl: baseUrl.trim(), ...more, ...(type !== 'keep' && { auth }) } } });
  };

  return (
    <FormDialog title={`The connection ${name}`} action="Save" onSubmit={save} onClose={onClose}>
      <TextField label="Base URL" placeholder="https://…" required value={baseUrl} onChange={setBaseUrl} />
      <label className="labelled">
        Credentials
        <select value={type} onChange={(event) => setType(event.target.value)}>
          {connection?.auth && <option value="keep">Keep those that are set ({connection.auth.type})</option>}
          <option value="none">None</option>
          {Object.keys(AUTH_FIELDS).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </label>
      {fields.map((field) => (
        <TextField
          key={field}
          label={field}
          type={SECRET_FIELDS.includes(field) ? 'password' : 'text'}
          value={typed[field] ?? ''}
          onChange={(text) => setTyped({ ...typed, [field]: text })}
        />
      ))}
      <JsonField
        label="Further settings"
        hint="Such as headers, tls, rateLimit and breaker, as JSON. One that you leave out is kept, and null removes it."
        placeholder='{ "rateLimit": "5/s" }'
        rows={2}
        value={further}
        onChange={setFurther}
      />
    </FormDialog>
  );
}

export function SecretDialog({ name: fixed, change, onClose }: Props & { name?: string }): ReactNode {
  const [name, setName] = useState(fixed ?? '');
  const [value, setValue] = useState('');
  return (
    <FormDialog
      title={fixed ? `Replace ${fixed}` : 'Add a secret'}
      action="Save"
      onSubmit={() => change({ secrets: { [name.trim()]: value } })}
      onClose={onClose}
    >
      {!fixed && (
        <TextField
          label="Name"
          hint="Workflows read it as tenant.secrets.NAME."
          required
          value={name}
          onChange={setName}
        />
      )}
      <TextField
        label="Value"
        type="password"
        hint="It is stored encrypted, and never shown again."
        required
        value={value}
        onChange={setValue}
      />
    </FormDialog>
  );
}

export function ValuesDialog({ values, change, onClose }: Props & { values: JsonObject }): ReactNode {
  const [text, setText] = useState(jsonToType(values));
  return (
    <FormDialog
      title="Values"
      action="Save"
      onSubmit={() => change({ values: typedObject(text, 'Values') })}
      onClose={onClose}
    >
      <JsonField
        label="Values"
        hint="Workflows read them as tenant.values.NAME."
        rows={10}
        value={text}
        onChange={setText}
      />
    </FormDialog>
  );
}
