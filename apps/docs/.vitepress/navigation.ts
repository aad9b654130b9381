import type { DefaultTheme } from "vitepress";

const page = (text: string, link: string): { text: string; link: string } => ({ text, link: `/${link}` });

export const nav: DefaultTheme.NavItem[] = [
  page("Install", "start"),
  page("MCP server", "mcp"),
  page("Playground", "playground/anomalies"),
  page("Guarantees", "guarantees"),
  page("API", "api"),
];

export const sidebar: DefaultTheme.SidebarItem[] = [
  { text: "Start", items: [page("Install", "start")] },
  { text: "Coding agents' files", items: [page("Find lost work", "audit"), page("Guard files", "guard")] },
  {
    text: "Shared memory",
    items: [
      page("Share memory", "memory"),
      page("Replace the MCP server", "mcp"),
      page("LangGraph", "langgraph"),
      page("LangChain agents", "langchain"),
      page("AI SDK", "ai-sdk"),
      page("OpenAI Agents SDK", "openai-agents"),
      page("Anthropic's memory tool", "anthropic"),
      page("Watch your agents", "ui"),
      page("Log and undo", "undo"),
      page("Share with a team", "team"),
    ],
  },
  {
    text: "More on the memory",
    items: [
      page("Transactions", "transactions"),
      page("Search the memory", "memory-search"),
      page("Contention", "contention"),
      page("Sessions and steps", "sessions"),
      page("Scopes and expiry", "scopes"),
      page("Effects", "effects"),
      page("Queues", "queues"),
      page("Typed collections", "collections"),
      page("Looking after a store", "upkeep"),
      page("PostgreSQL", "postgres"),
    ],
  },
  { text: "Several machines", items: [page("Sync files", "sync")] },
  {
    text: "The parts",
    items: [
      page("Check a trace", "check"),
      page("Check OpenTelemetry spans", "spans"),
      page("Record your agents", "recording"),
      page("Find a race on purpose", "stress"),
      page("Threads, processes and crashes", "parallel"),
      page("Search text", "search"),
      page("Search vectors", "vectors"),
    ],
  },
  {
    text: "Playground",
    items: [
      page("Anomalies", "playground/anomalies"),
      page("Interleavings", "playground/interleavings"),
      page("Sync", "playground/sync"),
    ],
  },
  {
    text: "Reference",
    items: [
      page("Command line", "cli"),
      page("API", "api"),
      page("Error codes", "errors"),
      page("Audit", "audit-reference"),
      page("Guard", "guard-reference"),
      page("MCP server", "mcp-reference"),
      page("Sync", "sync-reference"),
      page("Anomalies", "anomalies"),
      page("Trace format", "traces"),
      page("Scheduler", "stress-reference"),
      page("Text search", "search-reference"),
      page("Stored formats", "formats"),
    ],
  },
  {
    text: "The project",
    items: [
      page("Guarantees", "guarantees"),
      page("Benchmarks", "benchmarks"),
      page("Architecture", "architecture"),
      page("Development", "development"),
    ],
  },
];
