// The OpenAPI browser.

// Swagger UI's dark theme is a class on the root.
const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.onchange();

// Deletions go last, the most particular first, so that the examples work when they are tried from the top.
const lateness = (operation) => (operation.get("method") === "delete" ? 1 / operation.get("path").length : 0);

// No example can know the id of an alert, an incident or a job, so those that need one take it from the latest reply.
function carryIds(reply) {
  const alert = reply.body?.alerts?.[0];
  const ids = { alert_id: alert?.id, incident_id: alert?.incident, job_id: reply.status === 202 && reply.body?.id };
  for (const [path, operations] of Object.entries(browser.specSelectors.specJson().toJS().paths ?? {})) {
    for (const [name, id] of Object.entries(ids).filter(([name, id]) => id && path.includes(`{${name}}`))) {
      for (const method of Object.keys(operations)) browser.specActions.changeParam([path, method], name, "path", id);
    }
  }
  return reply;
}

// A proxy may serve this page under a prefix that it does not tell the service.
function underPrefix(request) {
  const [here, url] = [new URL(".", location), new URL(request.url, location)];
  if (url.href.startsWith(here.href)) return request;
  return Object.assign(request, { url: new URL(url.pathname.slice(1) + url.search, here).href });
}

// Swagger UI takes any type with "json" in its name for JSON, and would put an example's lines in quotation marks.
const ndjsonAsItIs = () => ({
  afterLoad() {
    const sample = this.fn.getSampleSchema;
    this.fn.getSampleSchema = (schema, type, options, example) =>
      type?.includes("ndjson") && example ? example : sample(schema, type, options, example);
  },
});

const browser = SwaggerUIBundle({
  url: "openapi.yaml",
  domNode: document.querySelector("main"),
  operationsSorter: (a, b) => lateness(a) - lateness(b),
  requestInterceptor: underPrefix,
  responseInterceptor: carryIds,
  plugins: [ndjsonAsItIs],
  deepLinking: true,
  tryItOutEnabled: true,
  displayRequestDuration: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
});
