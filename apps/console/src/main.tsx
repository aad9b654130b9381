import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { Page } from "./page.js";
import { queryClient } from "./queries.js";

const container = document.getElementById("page");
if (container === null) throw new Error("The document has no element for the page.");
render(
  <QueryClientProvider client={queryClient}>
    <Page />
  </QueryClientProvider>,
  container,
);
