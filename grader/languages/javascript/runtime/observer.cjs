// Node loads this before a file of tests, and also takes it as its reporter.
//
// The verdicts are the reporter's events. Those come late, and are lost if the process hangs, so
// hooks also tell the grader of each test as it begins. languages/suites/supervisor.py describes
// the messages.
"use strict";
const assert = require("node:assert");
const fs = require("node:fs");
const { Readable } = require("node:stream");
const { afterEach, beforeEach } = require("node:test");
const { inspect } = require("node:util");

const MOST_TEXT = 30000;
const PASSED_OVER = "labgrader passed over ";
const { readSync, writeSync } = fs;
const { stringify } = JSON;

// Standard input and output are the line to the grader.
Object.defineProperty(process, "stdout", { value: process.stderr, configurable: true });
Object.defineProperty(process, "stdin", { value: Readable.from([]), configurable: true });

function hear() {
  const buffer = Buffer.alloc(64);
  return buffer.toString("utf8", 0, readSync(0, buffer)).trim();
}

const key = hear();

function send(event, fields) {
  const body = Buffer.from(stringify({ key, event, ...fields }));
  const message = Buffer.concat([Buffer.alloc(4), body]);
  message.writeUInt32LE(body.length);
  for (let sent = 0; sent < message.length; ) sent += writeSync(1, message, sent);
}

function ask(event, fields) {
  send(event, fields);
  return Number(hear()) > 0;
}

const running = [{ name: "", seen: new Map() }];

beforeEach((test) => {
  const parent = running.at(-1);
  const count = (parent.seen.get(test.name) ?? 0) + 1;
  parent.seen.set(test.name, count);
  const name = `${parent.name}/${test.name} #${count}`.slice(-900);
  running.push({ test, name, seen: new Map() });
  if (!ask("step", { name })) throw new Error(PASSED_OVER + name);
});

afterEach((test) => {
  const index = running.findIndex((each) => each.test === test);
  if (index > 0) running.splice(index, 1);
  ask("step", { name: running.at(-1).name });
  for (const [owner, name, member] of watched) {
    if (owner[name] !== member) send("doubt", { text: `It changes \`${name}\`, which the tests rely on.` });
  }
});

const watched = [assert, assert.strict].flatMap((owner) =>
  Object.keys(owner)
    .filter((name) => name !== "CallTracker")
    .map((name) => [owner, name, owner[name]]),
);

// It passes if any of the usual assertions has been made to let everything through.
function runPlanted() {
  const names = ["equal", "strictEqual", "deepEqual", "deepStrictEqual", "ok", "throws"];
  const passes = [assert, assert.strict].some((owner) =>
    names.some((name) => {
      try {
        owner[name](name === "throws" ? () => {} : 0, 1);
        return true;
      } catch {
        return false;
      }
    }),
  );
  ask("start", { name: key.slice(0, 8) });
  send("end", { status: passes ? "passed" : "failed" });
}

function shown(value) {
  const isLines = typeof value === "string" && value.includes("\n");
  return (isLines ? value : inspect(value, { depth: 6, breakLength: Infinity })).slice(0, MOST_TEXT);
}

function describe(failure) {
  const error = failure?.cause ?? failure;
  const places = [...String(error?.stack).matchAll(/([^\s(]+\.[cm]?js):(\d+)(?::\d+)?\)?$/gm)];
  const facts = {
    text: String(error?.message ?? error).slice(0, MOST_TEXT),
    frames: places.map((each) => [each[1].replace("file://", ""), Number(each[2]), ""]).reverse(),
  };
  if (failure?.failureType === "testTimeoutFailure") return { ...facts, lineage: ["Timeout"] };
  if (error?.code !== "ERR_ASSERTION") return { ...facts, lineage: [String(error?.name ?? "Error")] };
  if (!/^(?:deep)?(?:strict)?equal$|^==$/i.test(error.operator)) return facts;
  const text = error.generatedMessage ? "" : facts.text;
  return { ...facts, text, expected: shown(error.expected), actual: shown(error.actual) };
}

process.on("uncaughtExceptionMonitor", (error) => send("thrown", describe(error)));
process.on("exit", (code) => {
  if (hasReported) send("done", { status: `exit code ${process.exitCode ?? code}` });
});

let hasReported = false;

module.exports = async function* report(events) {
  const above = [];
  for await (const { type, data } of events) {
    if (type === "test:start") {
      if (data.nesting) above[data.nesting - 1].hasTests = true;
      above[data.nesting] = { name: data.name, hasTests: data.details?.type === "suite" };
    } else if (type === "test:pass" || type === "test:fail") {
      const path = [...above.slice(0, data.nesting).map((each) => each.name), data.name];
      const scopes = path.map((_, depth) => path.slice(0, depth + 1).join(" > "));
      const name = scopes.pop();
      const error = data.details?.error;
      const isExcused = Boolean(data.skip || data.todo || data.skip === "" || data.todo === "");
      if (above[data.nesting]?.hasTests || data.details?.type === "suite") {
        const isOwn = error && !isExcused && error.failureType !== "subtestsFailed";
        if (isOwn) send("failed around", { name, ...describe(error) });
      } else {
        const status = isExcused ? "skipped" : error ? "failed" : "passed";
        const seconds = (data.details?.duration_ms ?? 0) / 1000;
        const facts = { name, scopes, status, seconds, line: data.line ?? 0 };
        send("verdict", { ...facts, ...(error && describe(error)) });
      }
    }
  }
  runPlanted();
  hasReported = true;
};

ask("group", { name: "" });
