import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.ResultSet;
import com.datastax.oss.driver.api.core.metadata.Node;
import java.net.InetSocketAddress;
import java.util.List;

/** The tour of ../README.md. The driver demands the local datacenter; all else is its default. */
public class Tour {
  static final int KEYS = 100;

  public static void main(String[] arguments) throws Exception {
    var contact = new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1]));
    try (CqlSession session =
        CqlSession.builder().addContactPoint(contact).withLocalDatacenter(arguments[2]).build()) {
      say("protocol", session.getContext().getProtocolVersion().getCode());
      session.getMetadata().getNodes().values().forEach(node -> say("node", address(node)));

      ResultSet all = session.execute("SELECT c FROM tour.wide WHERE k = 0");
      say("paged", all.all().stream().mapToLong(row -> row.getInt("c")).sum(), all.getExecutionInfos().size());

      PreparedStatement select = session.prepare("SELECT tags FROM tour.items WHERE k = ?");
      PreparedStatement insert = session.prepare("INSERT INTO tour.visits (k, stage) VALUES (?, ?)");
      read(session, select, "read");
      session.execute(
          BatchStatement.newInstance(BatchType.LOGGED, insert.bind(0, "batch"), insert.bind(1, "batch")));
      var traced = session.execute(select.bind(0).setTracing(true)).getExecutionInfo();
      say("traced", traced.getQueryTrace().getEvents().size());

      say("waiting");
      System.in.read();
      read(session, select, "reread");
      for (int key = 0; key < KEYS; key++) {
        session.execute(insert.bind(key, "after"));
      }
    }
  }

  static void read(CqlSession session, PreparedStatement select, String word) {
    for (int key = 0; key < KEYS; key++) {
      ResultSet result = session.execute(select.bind(key));
      List<String> tags = result.one().getList("tags", String.class);
      say(word, key, String.join(",", tags), address(result.getExecutionInfo().getCoordinator()));
    }
  }

  static String address(Node node) {
    return ((InetSocketAddress) node.getEndPoint().resolve()).getAddress().getHostAddress();
  }

  static void say(Object... words) {
    System.out.println(String.join(" ", List.of(words).stream().map(String::valueOf).toList()));
  }
}
