// Writes a plan, and each valid fixture, from the generated types. Usage: node write.js OUT

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import type { Epic } from "./types/epic.schema.js";
import type { Story } from "./types/story.schema.js";
import type { Task } from "./types/task.schema.js";
import { valid } from "./valid.js";

function write(file: string, value: unknown): void {
  const path = join(process.argv[2], file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(value));
}

const epic: Epic = {
  id: "shop",
  title: "Café",
  description: "",
  children: [{ id: "till", blockedBy: [] }],
};
const story: Story = { id: "till", title: "注文", description: "", epic: epic.id };
const tasks: Task[] = [
  { id: "a", subject: "A", description: "", status: "completed", blockedBy: [] },
  {
    id: "b",
    subject: "B 🧾",
    description: "",
    status: "pending",
    blockedBy: ["a"],
    verify: "true",
  },
];

write(`project/.saga/epics/${epic.id}.json`, epic);
write(`project/.saga/stories/${story.id}/story.json`, story);
for (const task of tasks) write(`project/.saga/stories/${story.id}/${task.id}.json`, task);

for (const [name, values] of Object.entries(valid)) {
  values.forEach((value, index) => write(`fixtures/${name}/${index}.json`, value));
}
