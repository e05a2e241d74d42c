import { Inject, Injectable, Module, Optional, Scope } from '@nestjs/common';
// oxlint-disable-next-line typescript/consistent-type-imports -- decorator metadata needs Gush as a value
import { Gush, Job, Workflow } from 'gush';
import { GushModule } from 'gush/nestjs';

@Injectable()
export class Greeter {
  @Reflect.metadata('column', true) word = 'Hello';

  greet(who: string) {
    return `${this.word}, ${who}`;
  }
}

let units = 0;

@Injectable({ scope: Scope.REQUEST })
export class UnitOfWork {
  id = ++units;
}

@Injectable()
export class Greet extends Job<{ who?: string }, string> {
  @Inject('MARK') private mark!: string;
  @Optional() @Inject('ABSENT') private spare?: string;
  private who = this.params.who ?? this.item;

  constructor(
    private greeter: Greeter,
    private unit: UnitOfWork,
    @Inject('QUEUE') private queueName: string,
    @Optional() @Inject('ABSENT') private absent?: string,
  ) {
    super();
  }

  override workerOptions() {
    return { queue: this.queueName };
  }

  override label() {
    return this.greeter.greet(this.who);
  }

  perform() {
    return { text: this.greeter.greet(this.who) + (this.absent ?? this.spare ?? this.mark), unit: this.unit.id };
  }
}

export class Welcome extends Workflow {
  configure() {
    this.run(Greet, { params: { who: 'Ada' } });
    this.map(Greet, { name: 'guests', over: ['Grace'] });
  }
}

@Injectable()
export class Reception {
  constructor(readonly gush: Gush) {}
}

@Module({
  providers: [
    Greeter,
    UnitOfWork,
    Reception,
    { provide: 'MARK', useValue: '!' },
    { provide: 'QUEUE', useValue: 'mail' },
  ],
})
class GreetingModule {}

@Module({ providers: [{ provide: 'URL', useValue: 'sqlite::memory:' }], exports: ['URL'] })
class ConfigModule {}

@Module({
  imports: [
    GreetingModule,
    GushModule.forRootAsync({
      imports: [ConfigModule],
      inject: ['URL'],
      useFactory: async (url: string) => ({ url, classes: [Welcome, Greet], worker: process.env.ROLE === 'worker' }),
    }),
  ],
})
export class AppModule {}
