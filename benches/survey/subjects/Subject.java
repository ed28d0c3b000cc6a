public class Subject {
    static int x;

    static int slowly() throws InterruptedException {
        Thread.sleep(1000);
        return 6 * 7;
    }

    static void never() throws InterruptedException {
        Thread.sleep(600_000);
    }

    public static void main(String[] arguments) throws InterruptedException {
        never();
    }
}
