package referee;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.cassandra.config.DatabaseDescriptor;
import org.apache.cassandra.service.CassandraDaemon;
import org.apache.cassandra.utils.MonotonicClock;

/** Starts an unchanged Cassandra node, and takes requests on a socket in its folder: one line of JSON each. */
public final class Agent {
    static final Path FOLDER = Path.of(System.getProperty("referee.folder"));
    static final ObjectMapper JSON = new ObjectMapper().disable(SerializationFeature.FAIL_ON_EMPTY_BEANS);

    private static volatile boolean hasStarted;

    public static void main(String[] arguments) {
        try {
            DatabaseDescriptor.daemonInitialization();
            Links.install();
            listen();
            Links.reload(); // The file may have changed before the socket was there to say so.
        } catch (Throwable error) {
            error.printStackTrace();
            System.exit(1);
        }
        CassandraDaemon.main(arguments);
        hasStarted = true;
    }

    private static Object run(String request, List<?> arguments) throws Exception {
        return switch (request) {
            case "has_started" -> hasStarted;
            case "nodetool" -> Management.nodetool(arguments.toArray(new String[0]));
            case "mbean" -> Management.mbean(
                (String) arguments.get(0), (String) arguments.get(1), arguments.subList(2, arguments.size()));
            case "set" -> Management.set((String) arguments.get(0), arguments.get(1));
            case "reload_links" -> Links.reload();
            case "gossip_to" -> Rounds.gossipTo((String) arguments.get(0));
            case "hurry_backlog" -> Backlog.hurry();
            case "discard_backlog" -> Backlog.discard();
            case "indexes_are_built" -> Backlog.indexesAreBuilt();
            case "stall_sync" -> StalledSync.begin();
            case "resume_sync" -> StalledSync.end();
            case "message_clock_ms" -> {
                MonotonicClock clock = MonotonicClock.Global.approxTime;
                yield clock.translate().toMillisSinceEpoch(clock.now());
            }
            default -> throw new IllegalArgumentException("no request is named " + request);
        };
    }

    private static void listen() throws IOException {
        Path path = FOLDER.resolve("agent.sock");
        Files.deleteIfExists(path);
        ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        server.bind(UnixDomainSocketAddress.of(path));
        inBackground(() -> {
            while (true) {
                try {
                    SocketChannel connection = server.accept();
                    inBackground(() -> answer(connection));
                } catch (IOException error) {
                    throw new UncheckedIOException(error);
                }
            }
        });
    }

    private static void answer(SocketChannel connection) {
        try (connection) {
            String line = new BufferedReader(Channels.newReader(connection, StandardCharsets.UTF_8)).readLine();
            String answer;
            try {
                List<?> words = JSON.readValue(line, List.class);
                Object value = run((String) words.get(0), words.subList(1, words.size()));
                answer = JSON.writeValueAsString(Collections.singletonMap("value", value));
            } catch (Throwable error) {
                answer = JSON.writeValueAsString(Map.of("error", error + (error.getCause() == null ? "" : ": " + error.getCause())));
            }
            Channels.newOutputStream(connection).write((answer + "\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            // Whoever asked has gone.
        }
    }

    static void inBackground(Runnable work) {
        Thread thread = new Thread(work, "referee");
        thread.setDaemon(true);
        thread.start();
    }
}
