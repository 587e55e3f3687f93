package referee;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.cassandra.db.IMutation;
import org.apache.cassandra.db.ReadCommand;
import org.apache.cassandra.locator.InetAddressAndPort;
import org.apache.cassandra.net.Message;
import org.apache.cassandra.net.Verb;
import org.apache.cassandra.service.paxos.Commit;

/**
 * What a message is about. The label is a request's verb, then ".digest" for a digest read, then ".reply" for
 * the answer to it. Tables are known for writes, reads and Paxos.
 */
record Subject(String label, List<String> tables) {
    private static final int REMEMBERED = 10_000;
    private static final Map<String, Subject> REQUESTS = Collections.synchronizedMap(new LinkedHashMap<>() {
        protected boolean removeEldestEntry(Map.Entry<String, Subject> eldest) {
            return size() > REMEMBERED;
        }
    });

    /** Remembers a request, since its reply does not say what it answers. */
    static boolean received(Message<?> message) {
        if (!isReply(message))
            REQUESTS.put(message.respondTo() + " " + message.id(), ofRequest(message));
        return true;
    }

    static Subject sent(Message<?> message, InetAddressAndPort to) {
        Subject request = isReply(message) ? REQUESTS.get(to + " " + message.id()) : null;
        return request == null ? ofRequest(message) : new Subject(request.label + ".reply", request.tables);
    }

    private static boolean isReply(Message<?> message) {
        return (Object) message.verb().handler() == Verb.MUTATION_RSP.handler();
    }

    private static Subject ofRequest(Message<?> message) {
        String verb = message.verb().name();
        if (message.payload instanceof ReadCommand read)
            return new Subject(verb + (read.isDigestQuery() ? ".digest" : ""), List.of(read.metadata().toString()));
        if (message.payload instanceof IMutation write)
            return new Subject(verb, write.getPartitionUpdates().stream().map(each -> each.metadata().toString()).toList());
        if (message.payload instanceof Commit commit)
            return new Subject(verb, List.of(commit.update.metadata().toString()));
        return new Subject(verb, List.of());
    }
}
