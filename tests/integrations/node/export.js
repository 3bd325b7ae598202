// Exports three times to the URL in its first argument, with the temporality in its second.

const { AggregationTemporalityPreference, OTLPMetricExporter } = require("@opentelemetry/exporter-metrics-otlp-http");
const { AggregationType, MeterProvider, PeriodicExportingMetricReader } = require("@opentelemetry/sdk-metrics");

async function main(url, temporality) {
  const temporalityPreference = AggregationTemporalityPreference[temporality.toUpperCase()];
  const exporter = new OTLPMetricExporter({ url, temporalityPreference });
  const provider = new MeterProvider({
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: 3_600_000 })],
    views: [{ instrumentName: "size", aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM } }],
  });
  const meter = provider.getMeter("checkout");
  const [level, ratio] = ["level", "ratio"].map((name) => meter.createGauge(name));
  const [wait, size] = ["wait", "size"].map((name) => meter.createHistogram(name));
  const orders = meter.createCounter("orders");
  for (const [typical, share] of [[30, 0 / 0], [30, 1 / 0], [600, 0.5]]) {
    level.record(typical);
    ratio.record(share);
    wait.record(typical);
    size.record(typical);
    orders.add(5, { paid: true });
    await new Promise((resolve) => setTimeout(resolve, 20)); // Its clock counts milliseconds.
    await provider.forceFlush();
  }
  process.exit(0);
}

main(...process.argv.slice(2));
