import { type ReactNode, useRef } from 'react';
import { messageOf } from '../api/client.ts';
import { Button } from '../components/button.tsx';
import { toast } from '../components/toast.tsx';
import type { Attachment } from './request.ts';

interface Props {
  label: string;
  file: Attachment | undefined;
  onChange(file: Attachment | undefined): void;
  /** The input that a file takes the place of. */
  children: ReactNode;
}

function attachmentOf(file: File): Promise<Attachment> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      const contentType = file.type || 'application/octet-stream';
      resolve({ name: file.name, contentType, base64: String(reader.result).split(',')[1] ?? '' });
    };
    reader.readAsDataURL(file);
  });
}

export function Attachable({ label, file, onChange, children }: Props): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  if (file) {
    return (
      <span className="row attachable">
        <code className="truncate spacer">{file.name}</code>
        <Button icon="close" label={`Remove the file from ${label}`} onClick={() => onChange(undefined)} />
      </span>
    );
  }
  return (
    <span className="row attachable">
      {children}
      <Button icon="attach" label={`Send a file as ${label}`} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ target: { files } }) =>
          files?.[0] && attachmentOf(files[0]).then(onChange, (error) => toast(messageOf(error), 'bad'))
        }
      />
    </span>
  );
}
