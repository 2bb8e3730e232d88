// Java that spends its time both in its own methods and in native code.
import java.util.zip.Deflater;

public final class Work {
  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  static int hashing(Deflater deflater, byte[] bytes) {
    deflater.reset();
    deflater.setInput(bytes);
    deflater.finish();
    return deflater.deflate(new byte[1024]);
  }

  public static void main(String[] arguments) {
    Deflater deflater = new Deflater();
    byte[] bytes = new byte[1 << 12];
    long total = 0;
    for (int i = 0; i < 20000; i++) {
      total += fibonacci(20) + hashing(deflater, bytes);
    }
    System.out.println(total);
  }
}
