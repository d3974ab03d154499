import type { ReactNode } from 'react';
import { describeType, scalarText } from '../../../src/data/json.ts';
import { textAt, valueAt } from '../definition/paths.ts';
import { useEditing } from '../editor/editing.ts';
import { Attachable } from './attachable.tsx';
import { type RequestField, type RequestForm, sentValue, textIn, WHOLE_BODY } from './request.ts';
import { readsCaller, tenantNeed } from './run-as.ts';

interface Props {
  fields: RequestField[];
  form: RequestForm;
  onChange(changes: Partial<RequestForm>): void;
}

const PART_NAMES = { params: 'path', query: 'query', headers: 'header', body: 'body' };

export function RequestInputs({ fields, form, onChange }: Props): ReactNode {
  const { definition, report } = useEditing();
  const readsWholeBody = report.inputs.some(({ source, name }) => source === 'body' && name === '');
  const need = tenantNeed(definition);
  const isMultipart = fields.some(({ key }) => form.files?.[key]);
  const attachable = (key: string, label: string, input: ReactNode): ReactNode => (
    <Attachable
      label={label}
      file={form.files?.[key]}
      onChange={(file) => onChange({ files: { ...form.files, [key]: file } })}
    >
      {input}
    </Attachable>
  );
  const textArea = (part: 'headers' | 'body' | 'claims', label: string, placeholder: string): ReactNode => (
    <textarea
      className="mono"
      rows={part === 'body' ? 4 : 2}
      aria-label={label}
      placeholder={placeholder}
      spellCheck={false}
      value={form[part] ?? ''}
      onChange={(event) => onChange({ [part]: event.target.value })}
    />
  );

  return (
    <>
      {need && (
        <Labelled name="Tenant" isRequired={need === 'required'} place="its id">
          <input
            className="mono"
            aria-label="Tenant"
            spellCheck={false}
            value={form.tenant ?? ''}
            onChange={(event) => onChange({ tenant: event.target.value })}
          />
        </Labelled>
      )}
      {fields.length === 0 && !readsWholeBody && <p className="hint">This workflow reads no input.</p>}
      {fields.map((field) => {
        const { key, name, part, schema } = field;
        const text = textIn(form, field);
        const isInBody = part === 'body';
        const type = isInBody && text ? `, as ${describeType(sentValue(field, text))}` : '';
        const place = isInBody && isMultipart ? 'multipart' : PART_NAMES[part] + type;
        const input = (
          <input
            className="mono"
            aria-label={name}
            title={textAt(schema, 'description')}
            spellCheck={false}
            placeholder={scalarText(valueAt(schema, ['default']))}
            value={text}
            onChange={(event) => onChange({ values: { ...form.values, [key]: event.target.value } })}
          />
        );
        return (
          <Labelled key={key} name={name} isRequired={field.required} place={place}>
            {isInBody && mayBeFile(field) ? attachable(key, name, input) : input}
          </Labelled>
        );
      })}
      {readsCaller(definition) && (
        <Labelled name="Claims" isRequired={false} place="in place of yours">
          {textArea('claims', 'Claims', '{"sub": "ada"}')}
        </Labelled>
      )}
      <details open={readsWholeBody}>
        <summary className="hint">Headers and raw body</summary>
        {textArea('headers', 'Headers', 'Name: value')}
        {attachable(WHOLE_BODY, 'the whole body', textArea('body', 'Raw body', 'A body to send as it is'))}
      </details>
    </>
  );
}

function mayBeFile({ schema }: RequestField): boolean {
  const type = textAt(schema, 'type');
  return type === undefined || type === 'object' || type === 'array' || textAt(schema, 'format') === 'binary';
}

interface LabelledProps {
  name: string;
  isRequired: boolean;
  place: string;
  children: ReactNode;
}

function Labelled({ name, isRequired, place, children }: LabelledProps): ReactNode {
  return (
    <div className="labelled">
      <span className="row">
        <span className="truncate">{name}</span>
        <span className="hint spacer">{isRequired ? '' : 'optional'}</span>
        <span className="hint">{place}</span>
      </span>
      {children}
    </div>
  );
}
