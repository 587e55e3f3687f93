import java.util.List;
import zipkin2.Endpoint;
import zipkin2.Span;
import zipkin2.storage.QueryRequest;
import zipkin2.storage.cassandra.CassandraStorage;

/** Stores two traces with Zipkin's default schema, and prints those that its searches find. */
public class Traces {
  public static void main(String[] arguments) throws Exception {
    var settings = CassandraStorage.newBuilder().contactPoints("127.0.0.1:" + arguments[0]);
    try (var storage = settings.build()) {
      long now = System.currentTimeMillis();
      var span = Span.newBuilder().id("1").name("sell").timestamp(now * 1000).duration(50)
          .localEndpoint(Endpoint.newBuilder().serviceName("shop").build());
      var plum = span.traceId("a").putTag("fruit", "plum").build();
      var pear = span.traceId("b").putTag("fruit", "pear").build();
      storage.spanConsumer().accept(List.of(plum, pear)).execute();
      System.out.println(storage.serviceAndSpanNames().getServiceNames().execute());
      var query = QueryRequest.newBuilder().serviceName("shop").endTs(now + 1000).lookback(60_000).limit(10);
      System.out.println(storage.spanStore().getTraces(query.build()).execute().size());
      for (var trace : storage.spanStore().getTraces(query.parseAnnotationQuery("fruit=pear").build()).execute()) {
        System.out.println(trace.get(0).tags());
      }
    }
  }
}
