import './create-dialog.css';
import { type ReactNode, useId, useState } from 'react';
import { isJsonObject } from '../../../src/data/json.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import { api } from '../api/api.ts';
import { messageOf } from '../api/client.ts';
import { links, navigate } from '../app/route.ts';
import { Button } from '../components/button.tsx';
import { Dialog } from '../components/dialog.tsx';
import { Icon } from '../components/icon.tsx';
import { Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { applyEdit } from '../definition/edit.ts';
import { textAt } from '../definition/paths.ts';
import { NOT_SAVED, unsavedWork } from '../editor/unsaved-work.ts';
import { CurlField } from './curl-field.tsx';
import { importCurl } from './curl-import.ts';
import { type Template, templates } from './templates.ts';

export interface Original {
  name: string;
  source: string;
}

const ORIGINS = [
  ['template', 'From a template'],
  ['curl', 'From a curl command'],
] as const;

const fieldOf = (source: string, key: string): string | undefined => textAt(new SourceDocument(source).value, key);

function hasField(source: string, key: string): boolean {
  const { value } = new SourceDocument(source);
  return isJsonObject(value) && value[key] !== undefined;
}

function withoutRouteAndSchedule(source: string): string {
  return ['route', 'schedule']
    .filter((key) => hasField(source, key))
    .reduce((text, key) => applyEdit(text, { op: 'remove', path: [key] }), source);
}

/** Starts a draft, from a template, a curl command or an `original` to duplicate. Nothing is saved yet. */
export function CreateDialog({ original, onClose }: { original?: Original; onClose(): void }): ReactNode {
  const formId = useId();
  const [name, setName] = useState(original ? `${original.name}-copy` : '');
  const [origin, setOrigin] = useState<'template' | 'curl'>('template');
  const [template, setTemplate] = useState(templates[0]);
  const [command, setCommand] = useState('');
  const [choices, setChoices] = useState<Record<string, boolean>>({});
  const [refusal, setRefusal] = useState<string>();
  const route = original && fieldOf(original.source, 'route');

  const startingText = (): string => {
    if (original) return withoutRouteAndSchedule(original.source);
    return origin === 'curl' ? importCurl(command, name, choices).source : template.source;
  };

  const create = async (): Promise<void> => {
    try {
      const text = startingText();
      if (unsavedWork.get(name) || (await api.findWorkflow(name))) throw new Error(`"${name}" exists already.`);
      unsavedWork.keep(name, { base: NOT_SAVED, text });
      onClose();
      navigate(links.workflow(name));
    } catch (error) {
      setRefusal(messageOf(error));
    }
  };

  // The refusal stands beside the button, which stays in view however far the form is scrolled.
  const submit = (
    <>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      <Button type="submit" form={formId} tone="primary">
        Open in the editor
      </Button>
    </>
  );
  return (
    <Dialog
      title={original ? `Duplicate ${original.name}` : 'New workflow'}
      wide={!original}
      actions={submit}
      onClose={onClose}
    >
      <form
        id={formId}
        className="stack create-form"
        onInput={() => setRefusal(undefined)}
        onSubmit={(event) => {
          event.preventDefault();
          create();
        }}
      >
        <label className="labelled">
          Name
          <input
            required
            pattern="\w[\w.\-]{0,127}"
            title="Letters, digits, dots, hyphens and underscores"
            placeholder="customer-orders"
            spellCheck={false}
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
        </label>
        {route && <p className="hint">Two workflows cannot share a route, so the copy starts without {route}.</p>}
        {original && hasField(original.source, 'schedule') && (
          <p className="hint">The copy starts without the schedule, so that the same work is not done twice.</p>
        )}
        {!original && (
          <>
            <Tabs label="Starting point" options={ORIGINS} value={origin} onChange={setOrigin} />
            {origin === 'curl' ? (
              <CurlField
                command={command}
                workflow={name}
                choices={choices}
                onChange={setCommand}
                onChoices={setChoices}
              />
            ) : (
              <TemplateChoice chosen={template} onChange={setTemplate} />
            )}
          </>
        )}
      </form>
    </Dialog>
  );
}

function TemplateChoice({ chosen, onChange }: { chosen: Template; onChange(template: Template): void }): ReactNode {
  return (
    <div className="choices">
      {templates.map((template) => (
        <label key={template.title} className="choice">
          <input type="radio" name="template" checked={template === chosen} onChange={() => onChange(template)} />
          <span className="tile">
            <Icon name={template.icon} />
          </span>
          <strong>{template.title}</strong>
          <span className="hint">{fieldOf(template.source, 'description')}</span>
        </label>
      ))}
    </div>
  );
}
