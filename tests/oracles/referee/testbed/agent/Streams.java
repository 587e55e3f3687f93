package referee;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.cassandra.schema.Schema;
import org.apache.cassandra.schema.TableId;
import org.apache.cassandra.streaming.IncomingStream;
import org.apache.cassandra.streaming.OutgoingStream;
import org.apache.cassandra.streaming.StreamHook;
import org.apache.cassandra.streaming.StreamResultFuture;
import org.apache.cassandra.streaming.StreamSession;
import org.apache.cassandra.streaming.messages.OutgoingStreamMessage;

/**
 * Streams have connections of their own, so the rules of Links meet them here: once for each SSTable that this
 * node is about to send. A lost one fails its session.
 */
public final class Streams implements StreamHook {
    public OutgoingStreamMessage reportOutgoingStream(
        StreamSession session, OutgoingStream stream, OutgoingStreamMessage message) {
        String table = String.valueOf(Schema.instance.getTableMetadata(stream.getTableId()));
        CompletableFuture<Boolean> passes = new CompletableFuture<>();
        Subject subject = new Subject("STREAM", List.of(table));
        if (Links.intercept(subject, session.peer, () -> passes.complete(true), () -> passes.complete(false)))
            if (!passes.join())
                throw new IllegalStateException("a link fault lost the stream");
        return message;
    }

    public void reportStreamFuture(StreamSession session, StreamResultFuture future) {}

    public void reportIncomingStream(TableId table, IncomingStream stream, StreamSession session, int sequence) {}
}
