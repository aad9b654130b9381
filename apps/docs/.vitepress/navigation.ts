import type { DefaultTheme } from "vitepress";

const page = (text: string, link: string): { text: string; link: string } => ({ text, link: `/${link}` });

export const nav: DefaultTheme.NavItem[] = [
  page("Start", "start"),
  page("Playground", "playground/anomalies"),
  page("Guarantees", "guarantees"),
  page("API", "api"),
];

export const sidebar: DefaultTheme.SidebarItem[] = [
  {
    text: "Guides",
    items: [
      page("Install", "start"),
      page("Audit coding agents", "audit"),
      page("Guard their files", "guard"),
      page("Watch your agents", "ui"),
      page("Check a trace", "check"),
      page("Check OpenTelemetry spans", "spans"),
      page("Share memory", "memory"),
      page("Replace the MCP server", "mcp"),
      page("Share with a team", "team"),
      page("LangGraph", "langgraph"),
      page("LangChain agents", "langchain"),
      page("AI SDK", "ai-sdk"),
      page("OpenAI Agents SDK", "openai-agents"),
      page("Anthropic's memory tool", "anthropic"),
      page("Search a folder", "search"),
      page("Sync files", "sync"),
      page("Stress your own code", "stress"),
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
    text: "In depth",
    items: [
      page("Guarantees", "guarantees"),
      page("The guard in detail", "guard-reference"),
      page("Anomalies", "anomalies"),
      page("Recording", "recording"),
      page("Transactions", "transactions"),
      page("Contention", "contention"),
      page("Scopes and expiry", "scopes"),
      page("Effects", "effects"),
      page("Sessions and steps", "sessions"),
      page("Queues", "queues"),
      page("Typed collections", "collections"),
      page("Log and undo", "undo"),
      page("Looking after a store", "upkeep"),
      page("PostgreSQL", "postgres"),
      page("The vector index", "vectors"),
      page("Threads, processes and crashes", "parallel"),
      page("Architecture", "architecture"),
    ],
  },
  {
    text: "Reference",
    items: [
      page("Command line", "cli"),
      page("API", "api"),
      page("Traces", "traces"),
      page("Stored formats", "formats"),
      page("Error codes", "errors"),
      page("Benchmarks", "benchmarks"),
      page("Development", "development"),
    ],
  },
];
