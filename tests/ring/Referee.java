import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.stream.Collectors;

import org.apache.cassandra.config.DatabaseDescriptor;
import org.apache.cassandra.dht.*;
import org.apache.cassandra.dht.tokenallocator.TokenAllocation;
import org.apache.cassandra.locator.*;

/**
 * Answers questions about a ring with Cassandra's own classes, one line for each. Run by record.py.
 *
 * <pre>
 * token HEX                                       the key's token
 * clear                                           empties the ring
 * join DATACENTER RACK TOKENS FACTOR RANDOM_TOKEN the new node's tokens
 * replicas TOKEN DATACENTER=FACTOR...             the replicas, numbered from 0 in join order
 * </pre>
 */
public class Referee extends AbstractNetworkTopologySnitch {
    private final List<InetAddressAndPort> nodes = new ArrayList<>();
    private final Map<InetAddressAndPort, String> datacenters = new HashMap<>(), racks = new HashMap<>();
    private long randomToken;
    private final TokenMetadata ring = new TokenMetadata(this).cloneWithNewPartitioner(new Murmur3Partitioner() {
        @Override public LongToken getRandomToken() { return new LongToken(randomToken); }
    });

    @Override public String getDatacenter(InetAddressAndPort node) { return datacenters.get(node); }
    @Override public String getRack(InetAddressAndPort node) { return racks.get(node); }

    private String join(String[] words) throws Exception {
        byte[] address = {127, 0, 0, (byte) (nodes.size() + 1)};
        var node = InetAddressAndPort.getByAddressOverrideDefaults(InetAddress.getByAddress(address), 7000);
        nodes.add(node);
        datacenters.put(node, words[1]);
        racks.put(node, words[2]);
        randomToken = Long.parseLong(words[5]);
        var strategy = new NetworkTopologyStrategy("ks", ring, this, Map.of(words[1], words[4]));
        var tokens = TokenAllocation.allocateTokens(ring, strategy, node, Integer.parseInt(words[3]));
        ring.updateNormalTokens(tokens, node);
        return tokens.stream().sorted().map(Token::toString).collect(Collectors.joining(" "));
    }

    private String replicas(String[] words) {
        var factors = Arrays.stream(words, 2, words.length).map(word -> word.split("="))
            .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
        var token = new Murmur3Partitioner.LongToken(Long.parseLong(words[1]));
        return new NetworkTopologyStrategy("ks", ring, this, factors).calculateNaturalReplicas(token, ring)
            .stream().map(replica -> "" + nodes.indexOf(replica.endpoint())).collect(Collectors.joining(" "));
    }

    public static void main(String[] arguments) throws Exception {
        DatabaseDescriptor.clientInitialization();
        DatabaseDescriptor.setPartitionerUnsafe(Murmur3Partitioner.instance);
        var input = new BufferedReader(new InputStreamReader(System.in));
        var referee = new Referee();
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            Object answer = switch (words[0]) {
                case "token" -> Murmur3Partitioner.instance.getToken(ByteBuffer.wrap(HexFormat.of().parseHex(words[1])));
                case "clear" -> { referee = new Referee(); yield ""; }
                case "join" -> referee.join(words);
                case "replicas" -> referee.replicas(words);
                default -> throw new IllegalArgumentException(line);
            };
            System.out.println("= " + answer); // Marked, to stand out from Cassandra's log.
        }
        System.exit(0);
    }
}
