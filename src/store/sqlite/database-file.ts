import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, statSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import sqlite, { type Database } from 'node-sqlite3-wasm';
import { StartError } from '../../failure/start-error.ts';
import { UNFINISHED } from '../file/durable-files.ts';
import { damaged, tooNew } from '../file/unusable-file.ts';
import { SHARED_TABLES } from '../sql/table-rows.ts';
import { APPLICATION_ID, SCHEMA_VERSION, schema } from './schema.ts';

/** Reading every page of a larger file would hold up the start for many seconds. */
const LARGEST_FULLY_CHECKED = 256 * 2 ** 20;
const PAGE_SIZE = 4096;
const NO_ROOM = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/**
 * Opens the database in a folder that this process holds, and creates it if need be. After a StartError the database
 * is still open, because closing it would write to the file: end the thread instead.
 */
export function openFile(file: string): Database {
  if (!existsSync(file)) createFile(file);
  // SQLite would take it for a new database, and delete its log.
  if (statSync(file).size === 0) throw damaged(file, 'is empty');
  // The library locks by making this folder, which a killed process leaves behind.
  rmSync(`${file}.lock`, { recursive: true, force: true });
  const isFirstLog = !existsSync(`${file}-wal`);
  let database: Database | undefined;
  try {
    database = new sqlite.Database(file, { fileMustExist: true });
    // The library has no shared memory, without which only an exclusive connection can use a write-ahead log.
    database.exec('pragma locking_mode = exclusive');
    check(database, file);
    database.exec('pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = on');
    database.exec('pragma cache_size = -16000; pragma wal_autocheckpoint = 4000');
    // The library does not sync the folder, so a power cut could lose a new log's name.
    if (isFirstLog) syncFolder(file);
    return database;
  } catch (error) {
    const { message } = error as Error;
    const isDamaged = /malformed|not a database|unsupported file format/.test(message);
    if (!isDamaged && !(error instanceof StartError)) {
      database?.close();
      throw error;
    }
    rmSync(`${file}.lock`, { recursive: true, force: true });
    if (isFirstLog) rmSync(`${file}-wal`, { force: true });
    throw isDamaged ? damaged(file, `cannot be read (${message})`) : error;
  }
}

/**
 * The error's code if it came from a full disk. SQLite's own message is the same for a write that found no room and for
 * a sync that failed, so this tries a write of its own, as far into a file as SQLite's was.
 */
export function lackOfRoom(file: string, error: NodeJS.ErrnoException): string | undefined {
  if (NO_ROOM.includes(String(error.code))) return error.code;
  if (/disk is full/.test(error.message)) return 'ENOSPC';
  if (!/disk I\/O|unable to open|Could not open|locked/.test(error.message)) return undefined;
  const probe = `${file}.probe`;
  try {
    const descriptor = openSync(probe, 'w', 0o600);
    try {
      const logSize = statSync(`${file}-wal`, { throwIfNoEntry: false })?.size ?? 0;
      for (const page of [0, 1])
        writeSync(descriptor, Buffer.alloc(PAGE_SIZE), 0, PAGE_SIZE, logSize + page * PAGE_SIZE);
    } finally {
      closeSync(descriptor);
    }
    return undefined;
  } catch (probeError) {
    return NO_ROOM.find((code) => code === (probeError as NodeJS.ErrnoException).code);
  } finally {
    rmSync(probe, { force: true });
  }
}

/** It gets its name only once it is whole, so a file without the schema is always damage. */
function createFile(file: string): void {
  const draft = file + UNFINISHED;
  rmSync(`${draft}.lock`, { recursive: true, force: true });
  closeSync(openSync(draft, 'w', 0o600));
  const database = new sqlite.Database(draft);
  try {
    database.exec(`pragma locking_mode = exclusive; pragma journal_mode = off; begin; ${schema} commit`);
    database.exec('pragma journal_mode = wal');
  } catch (cause) {
    // The draft is what took the last room, if that was the trouble, so it is still there while this is asked.
    const code = lackOfRoom(draft, cause as Error);
    throw Object.assign(cause as Error, { code });
  } finally {
    database.close();
  }
  renameSync(draft, file);
}

function check(database: Database, file: string): void {
  const pragma = (name: string): unknown => Object.values(database.get(`pragma ${name}`) ?? {})[0];
  if (pragma('application_id') !== APPLICATION_ID) throw damaged(file, 'is not a database of API Bridge');
  const version = Number(pragma('user_version'));
  if (version > SCHEMA_VERSION) throw tooNew(file, version, SCHEMA_VERSION);
  const tables = database.all("select name from sqlite_schema where type = 'table'").map(({ name }) => name);
  if (!SHARED_TABLES.every((table) => tables.includes(table))) throw damaged(file, 'lacks a table');
  if (statSync(file).size <= LARGEST_FULLY_CHECKED && pragma('quick_check(1)') !== 'ok') {
    throw damaged(file, "fails SQLite's integrity check");
  }
}

function syncFolder(file: string): void {
  if (process.platform === 'win32') return;
  const descriptor = openSync(dirname(file), 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
