import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves the metastore of Hive 2.3 on a port of loopback. Hive's own launcher listens on every address. */
public class Metastore {
  public static void main(String[] args) throws Exception {
    var settings = new HiveConf();
    var handler = HiveMetaStore.newRetryingHMSHandler("test", settings, false);
    TxnDbUtil.prepDb(settings);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    var processor = new TSetIpAddressProcessor<>(handler);
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(processor)).serve();
  }
}
