package referee;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.cassandra.config.DatabaseDescriptor;
import org.apache.cassandra.gms.GossipDigest;
import org.apache.cassandra.gms.GossipDigestSyn;
import org.apache.cassandra.gms.Gossiper;
import org.apache.cassandra.locator.InetAddressAndPort;
import org.apache.cassandra.net.Message;
import org.apache.cassandra.net.MessagingService;
import org.apache.cassandra.net.Verb;

/** Starts the rounds of gossip that Cassandra leaves to chance. */
final class Rounds {
    static Object gossipTo(String address) throws Exception {
        List<GossipDigest> digests = new ArrayList<>();
        Method collect = Gossiper.class.getDeclaredMethod("makeGossipDigest", List.class);
        collect.setAccessible(true);
        collect.invoke(Gossiper.instance, digests);
        GossipDigestSyn syn =
            new GossipDigestSyn(DatabaseDescriptor.getClusterName(), DatabaseDescriptor.getPartitionerName(), digests);
        MessagingService.instance().send(Message.out(Verb.GOSSIP_DIGEST_SYN, syn), InetAddressAndPort.getByName(address));
        return null;
    }
}
